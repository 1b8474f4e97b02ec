package capacitor

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/steno/steno"
	"github.com/steno/steno/envelope"
	"github.com/steno/steno/forward"
	"github.com/steno/steno/internal/testkit/testenv"
	"github.com/steno/steno/store"
	"github.com/steno/steno/store/sqlite"
	"github.com/steno/steno/wirecompat"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func clientOf(t *testing.T, hub *testenv.Hub, token string) *Client {
	c := must(New("http://"+hub.Address, &Options{Token: func(context.Context) (string, error) { return token, nil }}))
	t.Cleanup(func() { _ = c.Close() })
	return c
}

// The mirror and the real hub get the same batches, and must give the same acks.
func TestTheMirrorAnswersAsTheHubDoes(t *testing.T) {
	t.Parallel()
	hub, mirror := testenv.NewHub(t), &wirecompat.Server{}
	kill := hub.Start(t)
	client := clientOf(t, hub, testenv.HubToken)
	for _, step := range []struct {
		name, batch string
		fault       wirecompat.Fault
		want        string // accepted, persisted, expected and rejected
	}{
		{"a gap at the start", "1:plan", 0, "-1 -1 0 false"},
		{"the start", "0:session_started 1:user_message", 0, "1 1 <nil> false"},
		{"a repeat", "1:plan 2:assistant_text", 0, "2 2 <nil> false"},
		{"an ephemeral", `0:assistant_text","ephemeral":true,"text":"`, 0, "2 2 <nil> false"},
		{"a gap in a batch", "3:token_usage 5:plan 4:plan", 0, "3 3 4 false"},
		{"an unknown kind", "4:turn_ended", 0, "4 3 <nil> false"},
		{"an unknown version", `5:plan","contract_version":2,"text":"`, 0, "5 3 <nil> false"},
		{"a restart", "6:plan", wirecompat.Restart, "3 3 4 false"},
		{"a known kind after unknown ones", "4:turn_ended 5:turn_started 6:usage", 0, "6 6 <nil> false"},
		{"past the session's end", "7:session_ended 8:plan", 0, "7 7 <nil> false"},
		{"an ended session", "8:plan", wirecompat.Reject, "-1 -1 <nil> true"},
	} {
		var envelopes []string
		for short := range strings.FieldsSeq(step.batch) {
			seq, kind, _ := strings.Cut(short, ":")
			envelopes = append(envelopes, fmt.Sprintf(`{"seq":%s,"kind":"%s"}`, seq, kind))
		}
		batch := json.RawMessage("[" + strings.Join(envelopes, ",") + "]")
		if step.fault == wirecompat.Restart {
			kill()
			kill = hub.Start(t)
			client = clientOf(t, hub, testenv.HubToken)
		}
		l, thread := must(client.connect(t.Context())), store.Thread{ID: "th"}
		must(0, l.bind(t.Context(), &forward.Transfer{Thread: thread}, new(session)))
		if step.fault == wirecompat.Reject {
			l.endSession(t.Context(), &thread)
		}
		var real json.RawMessage
		must(0, l.call(t.Context(), &real, "AcpSessionEvents", agentID("th"), "th", batch))
		mirror.Inject(step.fault)
		for who, ack := range map[string][]byte{"the hub": real, "the mirror": must(mirror.Send(t.Context(), "th", batch))} {
			var a map[string]any
			must(0, json.Unmarshal(ack, &a))
			if got := fmt.Sprintf("%v %v %v %v", a["accepted_seq"], a["persisted_seq"], a["expected_next_seq"], a["rejected"]); got != step.want {
				t.Errorf("%s: %s answers %s, want %s", step.name, who, got, step.want)
			}
		}
	}
	var mirrored []byte
	for _, r := range mirror.Transcript("th") {
		mirrored = append(append(mirrored, r.Raw...), '\n')
	}
	if diff := cmp.Diff(string(hub.Stored("th")), string(mirrored)); diff != "" {
		t.Errorf("what is stored (-hub +mirror):\n%s", diff)
	}
}

type daemon struct {
	t     *testing.T
	hub   *testenv.Hub
	store *sqlite.Store
}

func newDaemon(t *testing.T) *daemon {
	t.Parallel()
	d := &daemon{t, testenv.NewHub(t), must(sqlite.Open(t.Context(), filepath.Join(t.TempDir(), "steno.db"), nil))}
	t.Cleanup(func() { _ = d.store.Close() })
	d.hub.Start(t)
	return d
}

// forward records envelopes, and delivers the store as a new process would.
func (d *daemon) forward(token, threadID string, envelopes ...envelope.Envelope) error {
	rec := steno.New(d.store, &steno.Options{Emit: true})
	for _, e := range envelopes {
		e.ThreadID = threadID
		must(0, rec.Append(d.t.Context(), e))
	}
	must(0, rec.Close(d.t.Context()))
	client := clientOf(d.t, d.hub, token)
	f := must(forward.Follow(d.t.Context(), d.store, client, nil))
	return errors.Join(f.Wait(d.t.Context()), f.Close(), client.Close())
}

func (d *daemon) wantShown(threadID string, want ...string) {
	d.t.Helper()
	var got []string
	for line := range bytes.Lines(d.hub.Stored(threadID)) {
		var e envelope.Envelope
		must(0, e.UnmarshalJSON(line))
		got = append(got, strings.TrimSpace(string(e.Kind)+" "+e.Text))
	}
	if diff := cmp.Diff(want, got); diff != "" {
		d.t.Errorf("%s (-want +got):\n%s", threadID, diff)
	}
}

func TestNoItemIsShownTwice(t *testing.T) {
	d := newDaemon(t)
	cut := envelope.Envelope{Kind: envelope.AssistantText, ItemID: "i", Text: "Half", Partial: true}
	whole := envelope.Envelope{Kind: envelope.AssistantText, ItemID: "i", Text: "Half and half", Recovered: true}
	must(0, d.forward(testenv.HubToken, "healed in time", cut, whole))
	must(0, d.forward(testenv.HubToken, "healed late", cut))
	must(0, d.forward(testenv.HubToken, "healed late", whole, envelope.Envelope{Kind: envelope.UserMessage, Text: "Next"}))
	d.wantShown("healed in time", "session_started", "assistant_text Half and half")
	d.wantShown("healed late", "session_started", "assistant_text Half", "user_message Next")
}

func TestAThreadIsRegisteredBoundAgainAndEnded(t *testing.T) {
	d := newDaemon(t)
	if err := d.forward("wrong", "th", envelope.Envelope{Kind: envelope.TurnStarted, TurnID: "t"}); !errors.Is(err, forward.ErrUnauthorized) {
		t.Errorf("with a wrong token: %v", err)
	}
	must(0, d.forward(testenv.HubToken, "th"))
	must(0, d.forward(testenv.HubToken, "th", envelope.Envelope{Kind: envelope.TurnEnded, TurnID: "t", EndReason: envelope.Completed}, envelope.Envelope{Kind: envelope.SessionEnded}))
	calls := d.hub.Calls()
	if !slices.Contains(calls, "refused:LaunchAgent") {
		t.Errorf("the hub's own call was left waiting: %v", calls)
	}
	want := strings.Fields(`
		DaemonConnect AgentRegistered AcpSessionSourceClaim AgentStatusChanged:Running AcpSessionEvents ConfirmSessionLaunch
		DaemonConnect AgentRegistered AcpSessionStarted AcpSessionEvents AgentStatusChanged:Completed EndAgentSession AgentUnregistered`)
	calls = slices.DeleteFunc(calls, func(name string) bool { return strings.HasSuffix(name, "LaunchAgent") || name == "DaemonPing" })
	if diff := cmp.Diff(want, calls); diff != "" {
		t.Errorf("the calls (-want +got):\n%s", diff)
	}
	if err := d.forward(testenv.HubToken, "th", envelope.Envelope{Kind: envelope.UserMessage}); !errors.Is(err, forward.ErrRejected) {
		t.Errorf("after the end: %v", err)
	}
}

func TestAnEnvelopeOverTheHubsLimitStopsItsThreadAlone(t *testing.T) {
	d := newDaemon(t)
	say := func(n int) envelope.Envelope {
		return envelope.Envelope{Kind: envelope.UserMessage, Text: strings.Repeat("<", n)}
	}
	for _, id := range []string{"large", "sound"} {
		size := map[string]int{"large": 40 << 10, "sound": 20 << 10}[id]
		if err := d.forward(testenv.HubToken, id, say(20<<10), say(size)); !errors.Is(err, forward.ErrTooLarge) || strings.Contains(err.Error(), "sound") {
			t.Errorf("got %v", err)
		}
	}
	fits := "user_message " + say(20<<10).Text
	d.wantShown("large", "session_started", fits)
	d.wantShown("sound", "session_started", fits, fits)
}

func Example() {
	destination, err := New("https://capacitor.example", &Options{
		Token: func(context.Context) (string, error) { return "token", nil },
	})
	// Give it to forward.Follow, and close it after the follower.
	fmt.Println(err, destination.Close())
	// Output: <nil> <nil>
}
