package backend

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/steno/steno/envelope"
	"github.com/steno/steno/internal/standing"
	"github.com/steno/steno/store"
)

// FillIn gives a summary of format 1 the later fields, as far as it tells them. That
// serves where a store cannot be upgraded. Of the models, it knows only the last.
func FillIn(t *store.Thread) {
	t.Agent = cmp.Or(t.Agent, standing.UnnamedAgent(t.ID))
	t.Project = cmp.Or(t.Project, t.Cwd)
	if t.Models == nil && t.Model != "" && !t.Tokens.IsZero() {
		t.Models = []string{t.Model}
	}
}

// Edit decodes a stored line and lets change, which may be nil, alter it. It returns
// the envelope as it will be read back and, if that differs, its new line.
func Edit(line []byte, threadID string, seq int64, change func(*envelope.Envelope)) (e envelope.Envelope, edited []byte, err error) {
	was, err := Decode(line, threadID, seq)
	if err != nil || change == nil {
		return was, nil, err
	}
	e = was
	change(&e)
	if e.ThreadID != threadID || e.Seq != seq || e.Kind != was.Kind || e.Key != was.Key || e.Ephemeral {
		return e, nil, fmt.Errorf("an edit changed what identifies seq %d of thread %q", seq, threadID)
	}
	edited, err = e.AppendSparseJSON(nil)
	if err != nil || Same(line, edited) {
		return was, nil, err
	}
	e, err = Decode(edited, threadID, seq)
	return e, edited, err
}

// NeedsEdit reports whether edit would change a thread, or its mark of removal.
func NeedsEdit(ctx context.Context, s store.Store, threadID string, edit store.Edit) (bool, error) {
	if edit.Removes {
		return true, nil
	}
	var before, after []byte
	for e, err := range s.History(ctx, threadID, 0) {
		if err != nil {
			return false, err
		}
		before, _ = e.AppendSparseJSON(before[:0]) // it was decoded from JSON
		edit.Change(&e)
		after, err = e.AppendSparseJSON(after[:0])
		if err != nil || !bytes.Equal(before, after) {
			return err == nil, err
		}
	}
	return false, nil
}

// CheckDerived holds each thread's summary and statement to its envelopes. It passes over a
// thread that changes meanwhile, and one that cannot be read, which every reader is told.
func CheckDerived(ctx context.Context, s store.Store) error {
	var faults error
	for listed, err := range s.List(ctx, store.Query{}) {
		if err == nil {
			err = checkThread(ctx, s, listed)
		}
		if err != nil && !errors.Is(err, store.ErrDamaged) {
			return err
		}
		faults = errors.Join(faults, err)
	}
	return faults
}

func checkThread(ctx context.Context, s store.Store, listed store.Thread) error {
	var summary store.Thread
	var tally store.Tally
	for e, err := range s.History(ctx, listed.ID, 0) {
		if errors.Is(err, store.ErrDamaged) || errors.Is(err, store.ErrNotFound) {
			return nil
		}
		if err != nil {
			return err
		}
		summary.Add(e)
		tally.Add(&e)
	}
	var kept store.Statement
	for statement, err := range store.Statements(ctx, s, []store.Thread{listed}) {
		if err != nil {
			return err
		}
		kept = statement
	}
	now, err := s.Thread(ctx, listed.ID)
	switch {
	case errors.Is(err, store.ErrNotFound), err == nil && now.NextSeq != listed.NextSeq:
		return nil
	case err != nil:
		return err
	case !SameSummary(summary, listed):
		return fmt.Errorf("%w: the summary of thread %q does not match its envelopes", store.ErrDamaged, listed.ID)
	case !bytes.Equal(EncodeStatement(tally.Statement(listed)), EncodeStatement(kept)):
		return fmt.Errorf("%w: the bills kept for thread %q do not match its envelopes", store.ErrDamaged, listed.ID)
	}
	return nil
}

// SameSummary reports whether a and b are stored alike.
func SameSummary(a, b store.Thread) bool {
	textA, errA := json.Marshal(a)
	textB, errB := json.Marshal(b)
	return errA == nil && errB == nil && bytes.Equal(textA, textB)
}
