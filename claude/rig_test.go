package claude_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/steno/steno"
	"github.com/steno/steno/agent"
	"github.com/steno/steno/claude"
	"github.com/steno/steno/envelope"
	"github.com/steno/steno/internal/testkit/corpus"
	"github.com/steno/steno/usage"
)

// A rig is a store in memory, into which a test reads files and streams.
type rig struct {
	*testing.T
	mu     sync.Mutex
	stored []envelope.Envelope
	live   []envelope.Envelope
}

func newRig(t *testing.T) *rig { return &rig{T: t} }

func (r *rig) Write(_ context.Context, batch []envelope.Envelope) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, e := range batch {
		if e.Ephemeral {
			r.live = append(r.live, e)
		} else {
			r.stored = append(r.stored, e)
		}
	}
	return nil
}

func (r *rig) History(_ context.Context, thread string, from int64) iter.Seq2[envelope.Envelope, error] {
	r.mu.Lock()
	defer r.mu.Unlock()
	stored := r.stored
	return func(yield func(envelope.Envelope, error) bool) {
		for _, e := range stored {
			if e.ThreadID == thread && e.Seq >= from && !yield(e, nil) {
				return
			}
		}
	}
}

func (r *rig) record(source func(*steno.Recorder) error) *rig {
	r.Helper()
	rec := steno.New(r, &steno.Options{Emit: true, Offline: true})
	must(r.T, errors.Join(source(rec), rec.Close(r.Context())))
	return r
}

// files reads each session file under a folder as finished.
func (r *rig) files(folder string) *rig {
	r.Helper()
	var files claude.Files
	for path, err := range files.Find(folder) {
		must(r.T, err)
		r.file(agent.File{Path: path, Finished: true, OnDrift: func(kind string) { r.Errorf("%s has the unknown line %q", path, kind) }})
	}
	return r
}

func (r *rig) file(file agent.File) *rig {
	r.Helper()
	return r.record(func(rec *steno.Recorder) error {
		_, err := new(claude.Files).Read(r.Context(), file, nil, func(e envelope.Envelope) error { return rec.Append(r.Context(), e) })
		return err
	})
}

func (r *rig) stream(output []byte) *rig {
	r.Helper()
	return r.record(func(rec *steno.Recorder) error {
		return claude.NewStream(rec).Record(r.Context(), bytes.NewReader(output))
	})
}

func (r *rig) of(kind envelope.Kind) []envelope.Envelope {
	return slices.DeleteFunc(slices.Clone(r.stored), func(e envelope.Envelope) bool { return e.Kind != kind })
}

func (r *rig) texts(kind envelope.Kind) (texts []string) {
	for _, e := range r.of(kind) {
		texts = append(texts, e.Text)
	}
	return texts
}

func (r *rig) noted(code envelope.Note) bool {
	return slices.ContainsFunc(r.stored, func(e envelope.Envelope) bool { return e.Note == code })
}

// bill returns the tokens of each model.
func (r *rig) bill() map[string]usage.Tokens {
	bill := map[string]usage.Tokens{}
	for _, e := range r.of(envelope.TokenUsage) {
		bill[e.Model] = bill[e.Model].Add(e.Tokens())
	}
	return bill
}

// spent returns the input and the output of all bills.
func (r *rig) spent() (sum [2]int64) {
	for _, tokens := range r.bill() {
		sum[0] += tokens.Input
		sum[1] += tokens.Output
	}
	return sum
}

// facts returns, sorted, all that files and streams both tell but the bills.
func (r *rig) facts() (facts []string) {
	for _, e := range r.stored {
		if e.Kind != envelope.TokenUsage && e.Kind != envelope.SystemNote {
			facts = append(facts, fmt.Sprintln(e.ThreadID, e.TurnID, e.Key, e.ItemID, e.ClientID, e.Text, e.ToolName, e.ToolInputJSON, e.ToolResult, e.EndReason))
		}
	}
	slices.Sort(facts)
	return facts
}

// copyOf returns a copy of a recording's files, and the path of its first thread's.
func copyOf(t *testing.T, name string) (folder, session string) {
	t.Helper()
	recording := corpus.GetClaude(t, name)
	folder = t.TempDir()
	must(t, os.CopyFS(folder, os.DirFS(filepath.Join(recording.Projects, "-home-user-proj"))))
	return folder, filepath.Join(folder, recording.Truth(t).Threads[0].ID+".jsonl")
}

func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	must(t, err)
	return string(data)
}

func write(t *testing.T, path, text string) {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(path), 0o700))
	must(t, os.WriteFile(path, []byte(text), 0o600))
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
