package stenotest

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/steno/steno"
	"github.com/steno/steno/envelope"
	"github.com/steno/steno/internal/testkit/golden"
)

// patience is how long a call may take once nothing should hold it up.
var patience = time.Minute

// A Destination is an empty sink, with the means for [CheckSink] to see what
// arrives behind it.
type Destination struct {
	Sink steno.Sink
	// Read returns what has arrived of a thread, in order. It is called after
	// Flush, if the sink has one. Envelopes that are still marked as ephemeral are
	// passed over. Read may be nil if the sink is a [steno.Historian].
	Read func(threadID string) ([]envelope.Envelope, error)
	// Stall, if set, makes whatever is behind the sink stop answering until resume
	// is called. Without it, nothing checks that a blocked call ends with its context.
	Stall func() (resume func())
}

// CheckSink tests that a sink keeps the contract of [steno.Sink], and those of
// [steno.Positioner], [steno.Historian] and [steno.Flusher] if it has their methods.
// Each rule is a subtest, which calls open for a destination of its own.
//
// The sink must deliver every canonical envelope once, in its thread's order and
// unchanged: "" apart from null, with unknown members and kinds, and up to 2 MiB
// of text. It must neither change a batch nor rely on the slice after Write, never
// make a fact of an ephemeral, and never report success for what it has dropped.
func CheckSink(t *testing.T, open func(t *testing.T) Destination) {
	t.Helper()
	for _, rule := range sinkRules {
		t.Run(rule.name, func(t *testing.T) {
			p := &probe{T: t, Destination: open(t), facts: map[string][]envelope.Envelope{}}
			if _, ok := p.Sink.(steno.Historian); p.Sink == nil || !ok && p.Read == nil {
				t.Fatal("stenotest: a Destination needs a Sink, and Read unless that is a Historian")
			}
			rule.check(p)
		})
	}
}

// A probe writes to a destination, and knows what should be there.
type probe struct {
	*testing.T
	Destination
	facts map[string][]envelope.Envelope // by thread
}

// within returns the result of call, and fails the test if there is none.
func (p *probe) within(what string, call func() error) error {
	p.Helper()
	result := make(chan error, 1)
	go func() { result <- call() }()
	timer := time.NewTimer(patience)
	defer timer.Stop()
	select {
	case err := <-result:
		return err
	case <-timer.C:
		p.Fatalf("%s has not returned after %v", what, patience)
		return nil
	}
}

// send hands the sink a batch, and then reuses the slice as a recorder does.
func (p *probe) send(ctx context.Context, batch ...envelope.Envelope) error {
	p.Helper()
	before, lent := p.lines(batch), slices.Clone(batch)
	for i := range lent {
		lent[i].Details = slices.Clone(lent[i].Details)
		lent[i].Unknown = slices.Clone(lent[i].Unknown)
	}
	err := p.within("Write", func() error { return p.Sink.Write(ctx, lent) })
	if diff := golden.Diff(before, p.lines(lent)); diff != "" {
		p.Errorf("Write changed its batch (-before +after):\n%s", diff)
	}
	clear(lent)
	return err
}

func (p *probe) write(batch ...envelope.Envelope) {
	p.Helper()
	check(p, "Write", p.send(p.Context(), batch...))
}

func (p *probe) flush(ctx context.Context) error {
	p.Helper()
	if f, ok := p.Sink.(steno.Flusher); ok {
		return p.within("Flush", func() error { return f.Flush(ctx) })
	}
	return nil
}

func (p *probe) history(h steno.Historian, thread string, from int64) (envs []envelope.Envelope) {
	p.Helper()
	for e, err := range h.History(p.Context(), thread, from) {
		check(p, "History", err)
		envs = append(envs, e)
	}
	return envs
}

// verify fails the test unless exactly the facts made so far have arrived.
func (p *probe) verify() {
	p.Helper()
	check(p, "Flush", p.flush(p.Context()))
	for thread, want := range p.facts {
		if p.Read != nil {
			got, err := p.Read(thread)
			check(p, "Read", err)
			p.equal("what arrived", want, slices.DeleteFunc(slices.Clone(got), func(e envelope.Envelope) bool { return e.Ephemeral }))
		}
		if h, ok := p.Sink.(steno.Historian); ok {
			p.equal("the history", want, p.history(h, thread, 0))
		}
	}
}

func (p *probe) equal(what string, want, got []envelope.Envelope) {
	p.Helper()
	if diff := golden.Diff(p.lines(want), p.lines(got)); diff != "" {
		p.Fatalf("%s is not what was written (-want +got):\n%s", what, diff)
	}
}

func (p *probe) lines(envs []envelope.Envelope) string {
	p.Helper()
	var lines []byte
	for i := range envs {
		var err error
		lines, err = golden.Line(lines, &envs[i])
		check(p, "encoding an envelope", err)
	}
	return string(lines)
}
