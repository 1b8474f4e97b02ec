package jetstream_test

import (
	"encoding/json"
	"errors"
	"os"
	"testing"

	"github.com/nats-io/nats.go"
	natsjs "github.com/nats-io/nats.go/jetstream"

	"github.com/steno/steno/internal/testkit/testenv"
	"github.com/steno/steno/store"
	"github.com/steno/steno/store/internal/format1"
)

// A fixture is the dump of a stream.
type fixture struct {
	Config   natsjs.StreamConfig
	Messages []struct {
		Sequence      uint64
		Subject, Data string
		Header        nats.Header
	}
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
	format1.Check(t, s)
	if got := stream(t, js).CachedInfo().Config.Metadata["steno.format"]; got != "2" {
		t.Errorf("the stream has format %s", got)
	}
	removed, err := s.Removed(t.Context(), "deleted")
	if must(t, err); removed.IsZero() {
		t.Error("the thread that the release deleted has no mark")
	}
}

func TestAnUpgradeStopsAnOpenStore(t *testing.T) {
	t.Parallel()
	url := testenv.NATS(t).URL
	s, js := open(t, url), admin(t, url)
	must(t, s.Write(t.Context(), say("a", 0, 0)))
	head, err := stream(t, js).GetMsg(t.Context(), 1)
	must(t, err)
	header := nats.Header{"Steno-Run": head.Header["Steno-Run"], "Steno-Format": {"3"}}
	_, err = js.PublishMsg(t.Context(), &nats.Msg{Subject: head.Subject, Header: header, Data: head.Data})
	must(t, err)

	errs := map[string]error{"Write": s.Write(t.Context(), say("a", 1, 0)), "Delete": s.Delete(t.Context(), "a")}
	_, errs["History"] = history(t, s, "a", 0)
	_, errs["List"] = count(t.Context(), s)
	for method, err := range errs {
		if !errors.Is(err, store.ErrNewerFormat) {
			t.Errorf("%s: got %v", method, err)
		}
	}
}
