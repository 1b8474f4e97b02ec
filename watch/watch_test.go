package watch_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/steno/steno/agent"
	"github.com/steno/steno/envelope"
	"github.com/steno/steno/internal/testkit/corpus"
	"github.com/steno/steno/rollout"
	"github.com/steno/steno/store"
	"github.com/steno/steno/store/sqlite"
	"github.com/steno/steno/watch"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// counted is Codex's files, with a count of the reads that gave something.
type counted struct {
	rollout.Files
	reads atomic.Int64
}

func (c *counted) Read(ctx context.Context, f agent.File, from agent.Place, emit func(envelope.Envelope) error) (agent.Place, error) {
	count := sync.OnceFunc(func() { c.reads.Add(1) })
	return c.Files.Read(ctx, f, from, func(e envelope.Envelope) error {
		count()
		return emit(e)
	})
}

type machine struct {
	home  string
	files counted
	store *sqlite.Store
	opts  watch.Options
}

func newMachine(t *testing.T) *machine {
	m := &machine{home: filepath.Join(t.TempDir(), "codex")}
	t.Setenv("CODEX_HOME", m.home)
	m.store = must(sqlite.Open(t.Context(), filepath.Join(t.TempDir(), "steno.db"), nil))
	t.Cleanup(func() { _ = m.store.Close() })
	m.opts = watch.Options{Agents: agent.Table{{Name: "codex", Files: &m.files}}, Sweep: time.Hour}
	return m
}

func (m *machine) appendTo(path string, data []byte) string {
	path = filepath.Join(m.home, path)
	must(0, os.MkdirAll(filepath.Dir(path), 0o700))
	file := must(os.OpenFile(path, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600))
	must(file.Write(data))
	must(0, file.Close())
	return path
}

func (m *machine) run(t *testing.T) (stop func()) {
	ctx, cancel := context.WithCancel(t.Context())
	ended := make(chan error)
	go func() { ended <- watch.Run(ctx, m.store, &m.opts) }()
	return func() {
		cancel()
		if err := <-ended; err != nil {
			t.Error(err)
		}
	}
}

// awaitTurns returns a thread once n of its turns have ended.
func (m *machine) awaitTurns(t *testing.T, id string, n int) (all []envelope.Envelope) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Second)
	defer cancel()
	for e, err := range store.Follow(ctx, m.store, id, 0) {
		if err != nil {
			t.Fatalf("%d turns short: %v", n, err)
		}
		all = append(all, e)
		if e.Kind == envelope.TurnEnded {
			n--
		}
		if n == 0 {
			break
		}
	}
	return all
}

// turnsOf returns a recording's thread, and its rollout cut after each turn.
func turnsOf(t *testing.T, name string) (id string, turns [][]byte) {
	r := corpus.Get(t, name)
	turns = [][]byte{nil}
	for line := range bytes.Lines(must(os.ReadFile(r.RolloutPath))) {
		turns[len(turns)-1] = append(turns[len(turns)-1], line...)
		if bytes.Contains(line, []byte(`"task_complete"`)) {
			turns = append(turns, nil)
		}
	}
	return r.Truth(t).Threads[0].ID, turns[:len(turns)-1]
}

func TestEventsAloneFollowAFileInAFolderThatAppearsAndMoves(t *testing.T) {
	m := newMachine(t)
	defer m.run(t)()
	id, turns := turnsOf(t, "0.177.3/multi-turn")
	m.appendTo("sessions/2026/01/01/rollout-bad.jsonl", []byte("not a rollout\n"))
	m.appendTo("sessions/2026/01/01/rollout-a.jsonl", turns[0])
	m.awaitTurns(t, id, 1)

	// A line that is half written waits for its rest.
	path := m.appendTo("sessions/2026/01/01/rollout-a.jsonl", turns[1][:100])
	m.appendTo("sessions/2026/01/01/rollout-a.jsonl", turns[1][100:])
	m.awaitTurns(t, id, 2)

	moved := m.appendTo("sessions/2027/02/02/rollout-a.jsonl", nil)
	must(0, os.Rename(path, moved))
	m.appendTo("sessions/2027/02/02/rollout-a.jsonl", bytes.Join(turns[2:], nil))
	all := m.awaitTurns(t, id, len(turns))
	if faults := corpus.Faults(all); len(faults) > 0 || slices.ContainsFunc(all, func(e envelope.Envelope) bool { return e.Note == envelope.NoteGap }) {
		t.Errorf("%v in %v", faults, all)
	}

	m.appendTo("session_index.jsonl", fmt.Appendf(nil, `{"id":%q,"thread_name":"Renamed"}`+"\n", id))
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Second)
	defer cancel()
	for e, err := range store.Follow(ctx, m.store, id, 0) {
		if must(e, err).Text == "Renamed" {
			break
		}
	}
}

func TestASweepFindsWhatHasNoWatch(t *testing.T) {
	m := newMachine(t)
	m.opts.MaxWatches, m.opts.Sweep = 1, 100*time.Millisecond
	id, turns := turnsOf(t, "0.177.3/multi-turn")
	m.appendTo("sessions/2026/01/01/rollout-bad.jsonl", []byte("not a rollout\n"))
	stop := m.run(t)
	for i := range 2 {
		m.appendTo("sessions/2026/01/01/rollout-a.jsonl", turns[i])
		m.awaitTurns(t, id, i+1)
	}
	stop()
	status := must(watch.ReadStatus(t.Context(), m.store, m.opts.Agents))
	if status.WatcherPID != 0 || status.Agents[0].Files != 2 || len(status.Problems) != 1 || !strings.Contains(status.Problems[0], "rollout-bad") {
		t.Errorf("got %+v", status)
	}
}

func TestAnImportReadsAFileAgainOnlyForAReason(t *testing.T) {
	m := newMachine(t)
	id, turns := turnsOf(t, "0.177.3/multi-turn")
	path := m.appendTo("sessions/rollout-a.jsonl", turns[0])
	for _, step := range []struct {
		name    string
		do      func()
		reads   int64
		removed int
	}{
		{"it is new", func() {}, 1, 0},
		{"nothing has changed", func() {}, 0, 0},
		{"it has grown", func() { m.appendTo("sessions/rollout-a.jsonl", turns[1]) }, 1, 0},
		{"it gets a label", func() { m.opts.Recorder.Labels = map[string]string{"a": "b"} }, 1, 0},
		{"its thread is deleted", func() { must(0, m.store.Delete(t.Context(), id)) }, 0, 1},
		{"its thread is restored", func() { m.opts.Restore = id }, 1, 0},
	} {
		step.do()
		summary, err := watch.Import(t.Context(), m.store, []watch.Source{{Path: path}}, &m.opts)
		_, missing := m.store.Thread(t.Context(), id)
		if reads := m.files.reads.Swap(0); err != nil || reads != step.reads || summary.Removed != step.removed || errors.Is(missing, store.ErrNotFound) != (step.removed > 0) {
			t.Errorf("%s: %d reads, %+v, %v, %v", step.name, reads, summary, err, missing)
		}
	}
}

func ExampleImport() {
	ctx, folder := context.Background(), must(os.MkdirTemp("", "steno"))
	defer os.RemoveAll(folder)
	s := must(sqlite.Open(ctx, filepath.Join(folder, "steno.db"), nil))
	defer s.Close()

	// watch.FindOwn(agents) gives the files of the agents' own folders.
	agents := agent.Table{{Name: "codex", Files: new(rollout.Files)}}
	lines := `{"contract_version":1,"seq":0,"kind":"session_started","thread_id":"th"}`
	summary, err := watch.Import(ctx, s, []watch.Source{{Path: "stdin", Stream: strings.NewReader(lines)}}, &watch.Options{Agents: agents})
	fmt.Println(summary.Threads, summary.Bad, err)
	// Output: 1 0 <nil>
}
