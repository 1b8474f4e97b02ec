package wirecompat

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
)

// A SendFunc carries a batch to a server and brings back the ack, as [Server.Send] does.
type SendFunc = func(ctx context.Context, threadID string, batch []byte) (ack []byte, err error)

// CheckTransport tests a transport, and returns its first fault. It calls connect
// once, to put the transport's far end in front of a new server. Batches, thread
// ids, acks and errors must then pass unchanged, and nothing may be sent twice.
func CheckTransport(ctx context.Context, connect func(*Server) SendFunc) error {
	const (
		threadID = "a thread/with?odd&signs=é"
		start    = `{"seq":0,"kind":"session_started","model":null,"unknown":{"a":[1]}}`
		live     = `{"seq":0,"kind":"assistant_text","text":"","ephemeral":true}`
		text     = `{"seq":1,"kind":"assistant_text","text":"\"é\" <\n\u0000😀"}`
		bill     = `{"seq":2,"kind":"token_usage","usage_input_tokens":0}`
	)
	far, direct := &Server{}, &Server{}
	send := connect(far)
	for _, step := range []struct {
		name, batch string
		fault       Fault
	}{
		{"an empty batch", "[]", NoFault},
		{"a gap at seq 0", "[" + text + "]", NoFault},
		{"both lanes", "[" + start + "," + live + "," + text + "]", NoFault},
		{"a lost batch", "[" + bill + "]", LostBatch},
		{"a lost ack", "[" + live + "," + bill + "]", LostAck},
		{"a repeat", "[" + bill + "]", NoFault},
		{"a rejection", "[" + bill + "]", Reject},
	} {
		far.Inject(step.fault)
		direct.Inject(step.fault)
		want, wantErr := direct.Send(ctx, threadID, []byte(step.batch))
		got, err := send(ctx, threadID, []byte(step.batch))
		switch {
		case wantErr == nil && err != nil:
		case wantErr != nil && err == nil:
			err = errors.New("the transport hid the error, or sent again by itself")
		case wantErr == nil && !reflect.DeepEqual(value(got), value(want)):
			err = fmt.Errorf("the ack is %s, want %s", got, want)
		case !reflect.DeepEqual(far.contents(threadID), direct.contents(threadID)):
			err = fmt.Errorf("the server has %v, want %v", far.contents(threadID), direct.contents(threadID))
		default:
			continue
		}
		return fmt.Errorf("wirecompat: %s: %w", step.name, err)
	}
	return nil
}

func (s *Server) contents(threadID string) (values []any) {
	for _, r := range append(s.Transcript(threadID), s.Relayed(threadID)...) {
		values = append(values, value(r.Raw))
	}
	return values
}

// value returns what data means, or nil if it is not JSON.
func value(data []byte) (v any) {
	_ = json.Unmarshal(data, &v)
	return v
}
