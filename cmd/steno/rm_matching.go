package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/steno/steno/cmd/steno/internal/render"
	"github.com/steno/steno/report"
	"github.com/steno/steno/store"
)

func (f *rmFlags) query() (store.Query, error) {
	q, err := f.filter.query()
	if f.before != "" {
		q.Until = f.before.start(time.Now().In(f.filter.zone.location()))
	}
	return q, err
}

func (f *rmFlags) removeMatching(cmd *cobra.Command, s fullStore, q store.Query) error {
	ctx := cmd.Context()
	doomed, err := f.selectDoomed(cmd, s, q)
	if err != nil {
		return err
	}
	if len(doomed) > 0 {
		if err := f.confirm(cmd, doomed); err != nil {
			return err
		}
	}
	meter := &threadMeter{stderr: cmd.ErrOrStderr(), task: "Deleting"}
	var failed error
	removed := 0
	for i, t := range doomed {
		err := f.removeUnchanged(ctx, s, t)
		meter.update(i+1, len(doomed))
		if err == nil {
			removed++
		} else if !errors.Is(err, store.ErrNotFound) {
			failed = errors.Join(failed, err)
			if !errors.Is(err, store.ErrDamaged) && !errors.Is(err, errUsedSince) {
				break
			}
		}
	}
	meter.clear()
	warnf(cmd.ErrOrStderr(), "deleted %s%s", f.part(), count(removed, "thread"))
	return addError(failed, erase(ctx, s))
}

var errUsedSince = errors.New("has just been used, and was kept")

// removeUnchanged spares a thread that was resumed while the question waited.
func (f *rmFlags) removeUnchanged(ctx context.Context, s fullStore, t store.Thread) error {
	now, err := s.Thread(ctx, t.ID)
	if err != nil {
		return err
	}
	if now.NextSeq != t.NextSeq && !f.force {
		return fmt.Errorf("thread %s %w", t.ID, errUsedSince)
	}
	return f.remove(ctx, s, t.ID)
}

// selectDoomed returns the threads to remove, each sub-agent before its parent.
func (f *rmFlags) selectDoomed(cmd *cobra.Command, s fullStore, q store.Query) (doomed []store.Thread, err error) {
	ctx := cmd.Context()
	matching, err := report.Threads(ctx, s, q)
	if err != nil {
		return nil, err
	}
	seen := map[string]bool{}
	for _, t := range matching {
		if !liesWithin(&t, &q) {
			continue
		}
		family := []store.Thread{t}
		if f.subagents {
			if family, err = report.Family(ctx, s, t); err != nil {
				return nil, err
			}
		}
		for _, t := range slices.Backward(family) {
			if seen[t.ID] || f.keepBills && hasOnlyBills(ctx, s, &t) {
				continue
			}
			seen[t.ID] = true
			err := f.refuseRunning(ctx, s, t)
			switch {
			case errors.Is(err, errRecording):
				warnf(cmd.ErrOrStderr(), "%v", err)
			case err != nil:
				return nil, err
			default:
				doomed = append(doomed, t)
			}
		}
	}
	return doomed, nil
}

// liesWithin reports whether all of t is known to be in q's times. A query also selects a
// thread that began long ago and was used today.
func liesWithin(t *store.Thread, q *store.Query) bool {
	return !t.Created.Before(q.Since) && (q.Until.IsZero() || !t.Updated.IsZero() && t.Updated.Before(q.Until))
}

// hasOnlyBills reports whether an earlier --keep-bills has left nothing to drop.
func hasOnlyBills(ctx context.Context, s fullStore, t *store.Thread) bool {
	removed, _ := s.Removed(ctx, t.ID) // in doubt, it is dropped again
	return t.Prompt == store.RemovedText && removed.After(t.Updated)
}

// confirm says what will go and, without --yes, asks.
func (f *rmFlags) confirm(cmd *cobra.Command, doomed []store.Thread) error {
	const listed = 10
	stderr := cmd.ErrOrStderr()
	var lines []string
	for _, t := range doomed[:min(len(doomed), listed)] {
		day := t.Updated.In(f.filter.zone.location()).Format(time.DateOnly)
		lines = append(lines, fmt.Sprintf("  %s  %s  %.60s", t.ID, day, render.Subject(t)))
	}
	if len(doomed) > listed {
		lines = append(lines, fmt.Sprintf("  and %d more", len(doomed)-listed))
	}
	bills := "with"
	if f.keepBills {
		bills = "but not"
	}
	warnf(stderr, "this deletes %s%s for good, %s what was billed:\n%s", f.part(), count(len(doomed), "thread"), bills, strings.Join(lines, "\n"))
	if f.yes {
		return nil
	}
	in, release, err := openInput(cmd, "-")
	if err != nil {
		return err
	}
	defer release()
	warnf(stderr, "go on? [y/N]")
	answer, _ := bufio.NewReader(in).ReadString('\n') // no answer is a no
	if answer = strings.ToLower(strings.TrimSpace(answer)); answer == "y" || answer == "yes" {
		return nil
	}
	return addError(cmd.Context().Err(), errors.New("nothing was deleted (--yes answers for a script)"))
}
