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
	// An error is the last thing yielded.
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
	fold := transcript.Thread{Outline: true, ID: t.ID}
	var charges []Charge
	var latest Charge // the time and the model that are known so far
	byKey := map[string]int{}
	unreported := map[int64]Charge{} // by the seq of its note
	damaged := false
	for e, err := range s.History(ctx, t.ID, 0) {
		damaged = errors.Is(err, ErrDamaged)
		if damaged {
			break
		}
		if err != nil {
			return Statement{}, err
		}
		if fold.Add(e).Skipped {
			continue
		}
		latest.Time = cmp.Or(e.Time, latest.Time)
		latest.Model = cmp.Or(e.Model, latest.Model)
		switch {
		case e.Kind == envelope.TokenUsage:
			d := e.Detail()
			byKey[e.Key] = len(charges)
			charges = append(charges, Charge{Time: latest.Time, Model: e.Model, Tier: d.ServiceTier, Tokens: e.Tokens(), HourWrites: d.CacheWrite1h})
		case e.Note == envelope.NoteUsageAttributed:
			d := e.Detail()
			if i, ok := byKey[d.Of]; ok && d.Attributed != nil {
				charges[i].Tokens, _ = charges[i].Tokens.Sub(*d.Attributed)
				charges = append(charges, Charge{Time: latest.Time, Model: e.Model, Tier: d.ServiceTier, Tokens: *d.Attributed})
			}
		case e.Note == envelope.NoteUsageUnreported:
			unreported[e.Seq] = Charge{Time: latest.Time, Model: latest.Model, Unreported: true}
		}
	}
	charges = slices.DeleteFunc(charges, func(c Charge) bool { return c.Tokens.IsZero() })

	verdict := fold.Verdict()
	counted := map[string]bool{}
	for _, f := range verdict {
		if f.Code == transcript.UsageUnreported && !counted[f.TurnID] {
			counted[f.TurnID] = f.TurnID != ""
			charges = append(charges, unreported[f.Seq])
		}
	}
	return Statement{Thread: t, Charges: charges, Complete: verdict.Complete() && !damaged}, nil
}
