package store_test

import (
	"context"
	"errors"
	"iter"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/steno/steno/envelope"
	"github.com/steno/steno/store"
	"github.com/steno/steno/store/sqlite"
)

func open(t *testing.T) store.Store {
	t.Helper()
	s, err := sqlite.Open(t.Context(), filepath.Join(t.TempDir(), "steno.db"), nil)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { s.Close() })
	return s
}

func write(t *testing.T, s store.Store, id string, seqs ...int64) {
	t.Helper()
	for _, seq := range seqs {
		if err := s.Write(t.Context(), []envelope.Envelope{{ThreadID: id, Seq: seq}}); err != nil {
			t.Fatal(err)
		}
	}
}

func TestResolve(t *testing.T) {
	s := open(t)
	for _, id := range []string{"a", "abc", "b1", "b2", "b3", "b4", "b5", "b6"} {
		write(t, s, id, 0)
	}
	for _, c := range []struct {
		prefix, want string
		err          error
	}{
		{"a", "a", nil}, {"ab", "abc", nil}, {"b", "", store.ErrAmbiguous}, {"c", "", store.ErrNotFound}, {"", "", store.ErrNotFound},
	} {
		got, err := store.Resolve(t.Context(), s, c.prefix)
		if got.ID != c.want || !errors.Is(err, c.err) {
			t.Errorf("%q: got %q, %v", c.prefix, got.ID, err)
		}
		if errors.Is(err, store.ErrAmbiguous) && !strings.HasSuffix(err.Error(), "b1, b2, b3, b4, b5, and more") {
			t.Errorf("the candidates are not named: %v", err)
		}
	}
}

func TestFollowGoesOnUntilTheThreadIsDeleted(t *testing.T) {
	s := open(t)
	write(t, s, "a", 0, 1)
	next, stop := iter.Pull2(store.Follow(t.Context(), s, "a", 1))
	defer stop()
	for seq := int64(1); seq < 5; seq++ {
		write(t, s, "other", seq-1)
		write(t, s, "a", seq)
		if e, err, _ := next(); err != nil || e.Seq != seq || e.ThreadID != "a" {
			t.Fatalf("got seq %d of %q, %v; want %d", e.Seq, e.ThreadID, err, seq)
		}
	}
	if err := s.Delete(t.Context(), "a"); err != nil {
		t.Fatal(err)
	}
	if _, err, _ := next(); !errors.Is(err, store.ErrNotFound) {
		t.Errorf("got %v", err)
	}
}

func TestFollowWaitsForAThreadUntilItsContextEnds(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	next, stop := iter.Pull2(store.Follow(ctx, open(t), "a", 0))
	defer stop()
	if _, err, _ := next(); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v", err)
	}
}

func TestWhatIsRecoveredDoesNotReplaceWhatIsNewer(t *testing.T) {
	old, now := time.Unix(100, 0).UTC(), time.Unix(200, 0).UTC()
	var got store.Thread
	for i, e := range []envelope.Envelope{
		{Kind: envelope.SessionEnded, Time: now},
		{Kind: envelope.TurnStarted, TurnID: "new", Time: now},
		{Kind: envelope.SessionTitle, Text: "New", Time: now},
		{Kind: envelope.TokenUsage, Model: "new", Time: now},
		{Kind: envelope.UserMessage, Text: strings.Repeat("世", 200)},
		{Kind: envelope.TurnStarted, TurnID: "old", Time: old, Recovered: true},
		{Kind: envelope.SessionTitle, Text: "Old", Time: old, Recovered: true},
		{Kind: envelope.TokenUsage, Model: "old", Time: old, Recovered: true},
		{Kind: envelope.TurnEnded, TurnID: "old", EndReason: envelope.Completed, Time: old, Recovered: true},
	} {
		e.ThreadID, e.Seq = "a", int64(i)
		got.Add(e)
	}
	want := store.Thread{
		ID: "a", NextSeq: 9, Title: "New", Prompt: strings.Repeat("世", 170), Model: "new", Models: []string{"new", "old"},
		Created: old, Updated: now, TurnID: "new", TurnTime: now,
	}
	if diff := cmp.Diff(want, got); diff != "" || !got.Running() {
		t.Errorf("running: %v\n%s", got.Running(), diff)
	}
}

func TestASubagentTakesALateFolderFromItsSpawn(t *testing.T) {
	for started, want := range map[string]string{"": "/parent", "/own": "/own"} {
		var thread store.Thread
		thread.Add(envelope.Envelope{Kind: envelope.SessionStarted, Cwd: started})
		thread.Add(envelope.Envelope{Kind: envelope.SystemNote, Note: envelope.NoteSpawned, Cwd: "/parent"})
		if thread.Cwd != want {
			t.Errorf("started in %q, its folder is %q, want %q", started, thread.Cwd, want)
		}
	}
}

func TestAThreadThatNamesNoAgentIsKnownByItsID(t *testing.T) {
	for id, want := range map[string]string{"01a2ac59-d7c6-72a0": "codex", "session_352f": "kimi", "session_352f/agent-0": "kimi"} {
		var got store.Thread
		got.Add(envelope.Envelope{ThreadID: id, Kind: envelope.SessionStarted})
		if got.Agent != want {
			t.Errorf("%s: got %q", id, got.Agent)
		}
	}
}
