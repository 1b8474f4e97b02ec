package sqlite

import (
	"bytes"
	"os"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/steno/steno/envelope"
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
