package jetstream_test

import (
	"encoding/json"
	"errors"
	"os"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/nats-io/nats.go"
	natsjs "github.com/nats-io/nats.go/jetstream"

	"github.com/steno/steno/envelope"
	"github.com/steno/steno/internal/testenv"
	"github.com/steno/steno/store"
)

// A fixture is a stream as a release wrote it, and what that release read from it.
// It is never written again.
type fixture struct {
	Config   natsjs.StreamConfig
	Messages []struct {
		Sequence      uint64
		Subject, Data string
		Header        nats.Header
	}
	Threads   []store.Thread
	Envelopes map[string][]envelope.Envelope
}

func TestOpensFormat1(t *testing.T) {
	text, err := os.ReadFile("testdata/format1.json")
	must(t, err)
	var f fixture
	must(t, json.Unmarshal(text, &f))
	url := testenv.NATS(t).URL
	js := admin(t, url)
	restored, err := js.CreateStream(t.Context(), f.Config)
	must(t, err)
	var at uint64
	for _, m := range f.Messages {
		// Runs refer to stream sequences, so those of deleted messages are used up.
		for at++; at < m.Sequence; at++ {
			_, err := js.Publish(t.Context(), "steno.STENO.filler", nil)
			must(t, errors.Join(err, restored.DeleteMsg(t.Context(), at)))
		}
		delete(m.Header, natsjs.ExpectedLastSubjSeqHeader)
		_, err := js.PublishMsg(t.Context(), &nats.Msg{Subject: m.Subject, Header: m.Header, Data: []byte(m.Data)})
		must(t, err)
	}

	s := open(t, url)
	if diff := cmp.Diff(f.Threads, list(t, s)); diff != "" || len(f.Threads) == 0 {
		t.Errorf("the threads (-want +got):\n%s", diff)
	}
	for _, thread := range f.Threads {
		all := append(f.Envelopes[thread.ID], say(thread.ID, thread.NextSeq, 0)...)
		must(t, s.Write(t.Context(), all))
		wantHistory(t, s, thread.ID, 0, all)
	}
	if _, err := s.Thread(t.Context(), "deleted"); !errors.Is(err, store.ErrNotFound) {
		t.Errorf("got %v for the deleted thread", err)
	}
}
