package sqlite

import (
	"bytes"
	"os"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/steno/steno"
	"github.com/steno/steno/envelope"
	"github.com/steno/steno/internal/corpus"
	"github.com/steno/steno/store"
)

// The fixture is a store that users have, and is never written anew. Beside it are
// its envelopes, in the order of List.
func TestFormat1StillOpens(t *testing.T) {
	path := tempPath(t)
	fixture, err := os.ReadFile("testdata/format1.db")
	must(t, err, os.WriteFile(path, fixture, 0o600))
	lines, err := os.ReadFile("testdata/format1.jsonl")
	must(t, err)
	var want, got []envelope.Envelope
	for line := range bytes.Lines(lines) {
		want = append(want, envelope.Envelope{})
		must(t, want[len(want)-1].UnmarshalJSON(line))
	}
	s := open(t, path)
	var last store.Thread
	for thread, err := range s.List(t.Context(), store.Query{}) {
		must(t, err)
		last = store.Thread{}
		for _, e := range history(t, s, thread.ID) {
			got = append(got, e)
			last.Add(&e)
		}
		if diff := cmp.Diff(last, thread); diff != "" {
			t.Error(diff)
		}
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatal(diff)
	}
	more := messages(last.ID, int(last.NextSeq), 2)
	must(t, s.Write(t.Context(), append(want, more...)))
	if diff := cmp.Diff(more, history(t, s, last.ID)[last.NextSeq:]); diff != "" {
		t.Error(diff)
	}
}

func replay(t *testing.T, sink steno.Sink, recording corpus.Recording) {
	t.Helper()
	rec := steno.New(sink, &steno.Options{Emit: true, NoEphemeral: true})
	for line := range bytes.Lines(recording.Stream(t)) {
		must(t, rec.Received(t.Context(), line))
	}
	must(t, rec.Close(t.Context()))
}

func TestAStoredRecordingEqualsItsPlainReplay(t *testing.T) {
	for _, recording := range corpus.All(t) {
		if !recording.Real() {
			continue
		}
		t.Run(recording.Name, func(t *testing.T) {
			var plain bytes.Buffer
			s := open(t, tempPath(t))
			replay(t, steno.JSONLines(&plain), recording)
			replay(t, s, recording)
			want, got := map[string][]envelope.Envelope{}, map[string][]envelope.Envelope{}
			for _, e := range corpus.Decode(t, plain.Bytes()) {
				want[e.ThreadID] = append(want[e.ThreadID], e)
			}
			for thread, err := range s.List(t.Context(), store.Query{}) {
				must(t, err)
				got[thread.ID] = history(t, s, thread.ID)
			}
			if diff := cmp.Diff(want, got); diff != "" {
				t.Error(diff)
			}
		})
	}
}
