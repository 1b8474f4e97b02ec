// Package agenttest holds an [agent.Agent] to the rules of its seams. Use [Files], [Live]
// and [Sender] for each that the agent offers, with its real files and its real server.
package agenttest

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/steno/steno"
	"github.com/steno/steno/envelope"
)

// patience bounds each wait for another process, on a loaded machine.
const patience = time.Minute

// A log is a store in memory, which outlives its recorders.
type log struct {
	mu      sync.Mutex
	entries []envelope.Envelope
	changed chan struct{}
}

func newLog() *log { return &log{changed: make(chan struct{}, 1)} }

func (l *log) Write(_ context.Context, batch []envelope.Envelope) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.entries = append(l.entries, batch...)
	select {
	case l.changed <- struct{}{}:
	default:
	}
	return nil
}

func (l *log) History(_ context.Context, threadID string, from int64) iter.Seq2[envelope.Envelope, error] {
	return func(yield func(envelope.Envelope, error) bool) {
		for _, e := range l.all() {
			if e.ThreadID == threadID && e.Seq >= from && !yield(e, nil) {
				return
			}
		}
	}
}

func (l *log) all() []envelope.Envelope {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.entries)
}

func (l *log) recorder() *steno.Recorder {
	return steno.New(l, &steno.Options{Emit: true, NoEphemeral: true, Offline: true})
}

// story returns a line for each envelope, by thread, and in order within each kind. It leaves
// out what a growing file may tell otherwise: keys, a call's input, and the order among kinds.
func (l *log) story() map[string][]string {
	all := l.all()
	slices.SortStableFunc(all, func(a, b envelope.Envelope) int {
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Note, b.Note))
	})
	threads := map[string][]string{}
	for _, e := range all {
		if e.Kind == envelope.SessionStarted {
			e.Model = "" // it is written once, perhaps before the file names a model
		}
		line := fmt.Sprintf("%s %s %s%s %q %q %q %s %v", e.TurnID, e.Kind, e.Note, e.EndReason, e.Text, e.ToolName, e.ToolResult, e.Model, e.Tokens())
		threads[e.ThreadID] = append(threads[e.ThreadID], line)
	}
	return threads
}

// prompts returns the user's messages with a text.
func (l *log) prompts(text string) []envelope.Envelope {
	return slices.DeleteFunc(l.all(), func(e envelope.Envelope) bool { return e.Kind != envelope.UserMessage || e.Text != text })
}

// awaitPrompt waits until the log has a user's message.
func (l *log) awaitPrompt(t *testing.T, text string) {
	t.Helper()
	timeout := time.After(patience)
	for len(l.prompts(text)) == 0 {
		select {
		case <-l.changed:
		case <-timeout:
			t.Fatalf("the prompt %q was not recorded; the transcripts are %q", text, l.story())
		}
	}
}

// wantAgent checks that each thread begins with a session_started that names the agent.
func (l *log) wantAgent(t *testing.T, name string) {
	t.Helper()
	for _, e := range l.all() {
		if e.Seq == 0 && e.Detail().Agent != name {
			t.Errorf("thread %s begins with the agent %q, want %q", e.ThreadID, e.Detail().Agent, name)
		}
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
