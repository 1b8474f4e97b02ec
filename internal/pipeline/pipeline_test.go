package pipeline_test

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/steno/steno/envelope"
	"github.com/steno/steno/internal/keys"
	"github.com/steno/steno/internal/pipeline"
)

// A log is a sink with a history. Reading the thread "unreadable" and writing the thread
// "unwritable" are damage.
type log struct{ stored []envelope.Envelope }

func (l *log) start(t *testing.T, opts pipeline.Options, heartbeat func(context.Context, []string) error) *pipeline.Pipeline {
	opts.Logger = slog.New(slog.DiscardHandler)
	opts.Identify = func(*envelope.Envelope, *envelope.Detail) keys.Identity { return keys.Identity{} }
	p := pipeline.New(pipeline.Sink{Write: l.write, History: l.history, Heartbeat: heartbeat}, opts)
	t.Cleanup(func() { _, _ = p.Stop() })
	return p
}

func (l *log) write(_ context.Context, batch []envelope.Envelope) error {
	if slices.ContainsFunc(batch, func(e envelope.Envelope) bool { return e.ThreadID == "unwritable" }) {
		return pipeline.ErrDamaged
	}
	l.stored = append(l.stored, batch...)
	return nil
}

func (l *log) history(_ context.Context, id string, _ int64) iter.Seq2[envelope.Envelope, error] {
	return func(yield func(envelope.Envelope, error) bool) {
		if id == "unreadable" {
			yield(envelope.Envelope{}, pipeline.ErrDamaged)
			return
		}
		for _, e := range l.stored {
			if e.ThreadID == id && !e.Ephemeral && !yield(e, nil) {
				return
			}
		}
	}
}

func add(t *testing.T, p *pipeline.Pipeline, envelopes ...envelope.Envelope) {
	t.Helper()
	p.Add(envelopes, time.Time{})
	if err := p.Drain(t.Context()); err != nil {
		t.Fatal(err)
	}
}

func TestADamagedThreadStopsNoOther(t *testing.T) {
	var l log
	var named []string
	p := l.start(t, pipeline.Options{OnDamaged: func(id string, _ error) { named = append(named, id) }}, nil)
	for round := range 2 {
		var batch []envelope.Envelope
		for _, id := range []string{"a", "unreadable", "unwritable", "z"} {
			batch = append(batch, envelope.Envelope{Kind: envelope.UserMessage, ThreadID: id, Key: fmt.Sprint(round)})
		}
		add(t, p, batch...)
	}
	lost, err := p.Stop()
	if lost != 4 || !errors.Is(err, pipeline.ErrDamaged) || len(l.stored) != 6 || !slices.Equal(named, []string{"unreadable", "unwritable"}) {
		t.Errorf("lost %d for %v, stored %d, named %v", lost, err, len(l.stored), named)
	}
}

func TestALiveTurnHasAHeartbeatUntilItEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var l log
		var beats []string
		began := time.Now()
		p := l.start(t, pipeline.Options{}, func(_ context.Context, ids []string) error {
			beats = append(beats, fmt.Sprint(time.Since(began), ids))
			return nil
		})
		add(t, p,
			envelope.Envelope{Kind: envelope.TurnStarted, ThreadID: "imported", TurnID: "t", Key: "start", Recovered: true},
			envelope.Envelope{Kind: envelope.TurnStarted, ThreadID: "live", TurnID: "t", Key: "start"})
		time.Sleep(25 * time.Second)
		add(t, p, envelope.Envelope{Kind: envelope.TurnEnded, ThreadID: "live", TurnID: "t", Key: "end"})
		time.Sleep(time.Minute)
		_, _ = p.Stop()
		if diff := cmp.Diff([]string{"0s [live]", "10s [live]", "20s [live]"}, beats); diff != "" {
			t.Error(diff)
		}
	})
}

func TestNoMemberAndNoSnapshotHoldsASecret(t *testing.T) {
	secret := "ghp_" + strings.Repeat("a1B", 12)
	var l log
	p := l.start(t, pipeline.Options{Offline: true, EphemeralInterval: time.Nanosecond}, nil)
	for n := range len(secret) {
		add(t, p, envelope.Envelope{Kind: envelope.AssistantText, ThreadID: "th", ItemID: "i", Ephemeral: true, Text: "use " + secret[:n+1]})
	}
	for _, e := range l.stored[1:] {
		if e.Text != "use " {
			t.Errorf("a snapshot shows %q", e.Text)
		}
	}
	quoted := `{"a":["` + secret + `"]}`
	for i, e := range []envelope.Envelope{
		{Kind: envelope.SessionTitle, Text: secret},
		{Kind: envelope.AssistantText, Text: secret[:20], Partial: true},
		{Kind: envelope.ToolCall, ToolInputJSON: quoted},
		{Kind: envelope.ToolResult, ToolResult: secret},
		{Kind: envelope.Plan, Details: []byte(quoted)},
		{Kind: envelope.Plan, Unknown: []byte(quoted)},
	} {
		e.ThreadID, e.Key = "th", fmt.Sprint(i)
		add(t, p, e)
		line, err := l.stored[len(l.stored)-1].AppendJSON(nil)
		if text := string(line); err != nil || strings.Contains(text, "ghp_") || !strings.Contains(text, `"redacted":true`) || !strings.Contains(text, "[REDACTED:github]") {
			t.Errorf("got %s, %v", line, err)
		}
	}
}
