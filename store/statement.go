package store

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"slices"
	"time"

	"github.com/steno/steno/envelope"
	"github.com/steno/steno/transcript"
	"github.com/steno/steno/usage"
)

// A Statement is what a thread cost, response by response.
type Statement struct {
	Thread  Thread
	Charges []Charge
	// Complete reports that the transcript shows nothing damaged or missing.
	Complete bool
}

// A Charge is the bill of one response or, if Unreported, a turn that has work with no bill.
type Charge struct {
	// Time is the bill's, else the last that the thread knew before it.
	Time time.Time
	// Model is "" if it is unknown, and Tier for the standard service.
	Model, Tier string
	Tokens      usage.Tokens
	// HourWrites is the part of Tokens.CacheWrite that is kept for an hour.
	HourWrites int64
	Unreported bool
}

// An Accountant is a store that has statements ready, without reading the envelopes.
type Accountant interface {
	// Statements yields what [ReadStatement] would give for each of threads, in any order.
	// It need not notice damage that came after a statement was made. An error is the last
	// thing yielded.
	Statements(ctx context.Context, threads []Thread) iter.Seq2[Statement, error]
}

// Statements yields the statement of each of threads, as quickly as s allows.
func Statements(ctx context.Context, s Store, threads []Thread) iter.Seq2[Statement, error] {
	if accountant, ok := s.(Accountant); ok {
		return accountant.Statements(ctx, threads)
	}
	return func(yield func(Statement, error) bool) {
		for _, t := range threads {
			statement, err := ReadStatement(ctx, s, t)
			if !yield(statement, err) || err != nil {
				return
			}
		}
	}
}

// ReadStatement folds a thread's envelopes into its statement. Of a damaged thread it
// gives what can be read, as incomplete.
func ReadStatement(ctx context.Context, s Store, t Thread) (Statement, error) {
	var tally Tally
	for e, err := range s.History(ctx, t.ID, 0) {
		if errors.Is(err, ErrDamaged) {
			statement := tally.Statement(t)
			statement.Complete = false
			return statement, nil
		}
		if err != nil {
			return Statement{}, err
		}
		tally.Add(&e)
	}
	return tally.Statement(t), nil
}

// A Tally is the fold that makes a [Statement]. It is for back ends. The zero value is
// that of an empty thread.
type Tally struct {
	fold    transcript.Thread
	charges []Charge
	// latest has the time and the model that are known so far.
	latest     Charge
	byKey      map[string]int   // the index of each bill's charge
	unreported map[int64]Charge // by the seq of its note
}

// Add folds in the thread's next canonical envelope.
func (t *Tally) Add(e *envelope.Envelope) {
	if t.byKey == nil {
		t.fold.Outline = true
		t.byKey = map[string]int{}
		t.unreported = map[int64]Charge{}
	}
	if t.fold.Add(*e).Skipped {
		return
	}
	t.latest.Time = cmp.Or(storedTime(e), t.latest.Time)
	t.latest.Model = cmp.Or(e.Model, t.latest.Model)
	switch {
	case e.Kind == envelope.TokenUsage:
		d := e.Detail()
		t.byKey[e.Key] = len(t.charges)
		t.charges = append(t.charges, Charge{Time: t.latest.Time, Model: e.Model, Tier: d.ServiceTier, Tokens: e.Tokens(), HourWrites: d.CacheWrite1h})
	case e.Note == envelope.NoteUsageAttributed:
		d := e.Detail()
		if i, ok := t.byKey[d.Of]; ok && d.Attributed != nil {
			t.charges[i].Tokens, _ = t.charges[i].Tokens.Sub(*d.Attributed)
			t.charges = append(t.charges, Charge{Time: t.latest.Time, Model: e.Model, Tier: d.ServiceTier, Tokens: *d.Attributed})
		}
	case e.Note == envelope.NoteUsageUnreported:
		t.unreported[e.Seq] = Charge{Time: t.latest.Time, Model: t.latest.Model, Unreported: true}
	}
}

// Statement returns that of the envelopes so far, which are those of thread.
func (t *Tally) Statement(thread Thread) Statement {
	charges := slices.DeleteFunc(slices.Clone(t.charges), func(c Charge) bool { return c.Tokens.IsZero() })
	verdict := t.fold.Verdict()
	counted := map[string]bool{}
	for _, f := range verdict {
		if f.Code == transcript.UsageUnreported && !counted[f.TurnID] {
			counted[f.TurnID] = f.TurnID != ""
			charges = append(charges, t.unreported[f.Seq])
		}
	}
	return Statement{Thread: thread, Charges: charges, Complete: verdict.Complete()}
}
