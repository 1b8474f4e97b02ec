package stenotest_test

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"iter"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/steno/steno"
	"github.com/steno/steno/envelope"
	"github.com/steno/steno/stenotest"
)

// memory is a sink with every optional method. It is correct unless it has a flaw.
type memory struct {
	flaw    string
	mu      sync.Mutex
	threads map[string][]envelope.Envelope
	pending []envelope.Envelope
	stalled chan struct{}
}

func openMemory(flaw string) func(*testing.T) stenotest.Destination {
	return func(*testing.T) stenotest.Destination {
		m := &memory{flaw: flaw, threads: map[string][]envelope.Envelope{}}
		return stenotest.Destination{Sink: m, Stall: func() func() {
			m.stalled = make(chan struct{})
			return func() { close(m.stalled) }
		}}
	}
}

func (m *memory) Write(ctx context.Context, batch []envelope.Envelope) error {
	if m.stalled != nil && m.flaw == "ignores its context" {
		<-m.stalled
	} else if m.stalled != nil {
		<-ctx.Done()
	}
	if ctx.Err() != nil && m.flaw == "drops in silence" {
		return nil
	} else if ctx.Err() != nil {
		return ctx.Err()
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.flaw == "keeps the slice" && m.pending == nil {
		m.pending = batch
		return nil
	}
	for i, e := range batch {
		switch m.flaw {
		case "reverses":
			e = batch[len(batch)-1-i]
		case "mixes threads":
			e.ThreadID = batch[0].ThreadID
		case "forgets empties":
			e.Empty = 0
		case "forgets unknowns":
			e.Unknown = nil
		case "rounds numbers":
			e.InputTokens = int64(float64(e.InputTokens))
		case "truncates":
			e.Text = e.Text[:min(len(e.Text), 1<<20)]
		case "changes the batch":
			batch[i].Cwd = ""
		case "stores ephemerals":
			e.Ephemeral = false
		}
		if !e.Ephemeral {
			m.pending = append(m.pending, e)
		}
	}
	return nil
}

func (m *memory) Flush(context.Context) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.flaw == "flushes only once" && len(m.threads) > 0 {
		m.pending = nil
	}
	for _, e := range m.pending {
		m.threads[e.ThreadID] = append(m.threads[e.ThreadID], e)
	}
	m.pending = nil
	return nil
}

func (m *memory) History(ctx context.Context, thread string, from int64) iter.Seq2[envelope.Envelope, error] {
	return func(yield func(envelope.Envelope, error) bool) {
		_ = m.Flush(ctx)
		for _, e := range m.threads[thread] {
			if (e.Seq >= from || m.flaw == "ignores from") && !yield(e, nil) {
				return
			}
		}
	}
}

func (m *memory) Position(ctx context.Context, thread string) (p steno.Position, _ error) {
	for e, err := range m.History(ctx, thread, 0) {
		if err != nil {
			return p, err
		}
		p = steno.Position{NextSeq: e.Seq + 1, Total: cmp.Or(e.Detail().Total, p.Total), Model: cmp.Or(e.Model, p.Model)}
	}
	if m.flaw == "forgets the total" {
		p.Total = nil
	}
	return p, nil
}

func TestCheckSinkPassesAStore(t *testing.T) { stenotest.CheckSink(t, openMemory("")) }

func TestCheckSinkPassesJSONLines(t *testing.T) {
	stenotest.CheckSink(t, func(*testing.T) stenotest.Destination {
		var out bytes.Buffer
		return stenotest.Destination{Sink: steno.JSONLines(&out), Read: func(thread string) (envs []envelope.Envelope, _ error) {
			for line := range bytes.Lines(out.Bytes()) {
				var e envelope.Envelope
				if err := json.Unmarshal(line, &e); err != nil {
					return nil, err
				}
				envs = append(envs, e)
			}
			return slices.DeleteFunc(envs, func(e envelope.Envelope) bool { return e.ThreadID != thread }), nil
		}}
	})
}

func TestCheckSinkFailsBrokenSinks(t *testing.T) {
	caughtBy := map[string]string{
		"reverses":            "Order",
		"keeps the slice":     "Order",
		"changes the batch":   "Order",
		"mixes threads":       "ManyThreads",
		"rounds numbers":      "EveryMember",
		"forgets empties":     "EmptyIsNotNull",
		"forgets unknowns":    "UnknownMembers",
		"truncates":           "LargeEnvelope",
		"stores ephemerals":   "Ephemerals",
		"drops in silence":    "EndedContext",
		"ignores its context": "Stalled",
		"forgets the total":   "Position",
		"ignores from":        "History",
		"flushes only once":   "Flush",
	}
	for flaw, rule := range caughtBy {
		t.Run(strings.ReplaceAll(flaw, " ", "_"), func(t *testing.T) {
			out := failing(t, "/"+rule, func() {
				if rule == "Stalled" {
					*stenotest.Patience = time.Second
				}
				stenotest.CheckSink(t, openMemory(flaw))
			})
			contains(t, "the output", out, "--- FAIL: "+t.Name()+"/"+rule)
		})
	}
}
