package main

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/steno/steno/report"
	"github.com/steno/steno/store"
)

type rmFlags struct {
	store                            storeFlag
	filter                           filterFlags
	before                           moment
	subagents, force, keepBills, yes bool
}

func newRmCommand() *cobra.Command {
	var f rmFlags
	cmd := &cobra.Command{
		Use:   "rm [flags] [THREAD]",
		Short: "Delete stored threads",
		Long: `Delete a thread for good, or all that --before and the other filters select. For those,
rm says what it will delete, and asks. A time selects only the threads that lie wholly
within it. With --keep-bills, what was said and done goes, and the cost stays.

Sub-agents are threads of their own, unless you give --subagents. Forks always are.
Codex's own files stay, but import passes over a deleted thread unless given --restore.
If the thread is used again, it is recorded from there.`,
		Example: `  steno rm --subagents 01a2ac59
  steno rm --before 90d --keep-bills
  steno rm --label tenant=acme --yes`,
		Args:              threadArgs(0),
		ValidArgsFunction: f.store.completeArgument,
		RunE:              f.run,
	}
	f.store.bind(cmd)
	f.filter.bind(cmd)
	cmd.Flags().Var(&f.before, "before", "only threads that were last used before `WHEN`: 90d, 2026-01-31 or an RFC 3339 time")
	complete(cmd, "before", cobra.NoFileCompletions)
	cmd.MarkFlagsMutuallyExclusive("before", "until")
	cmd.Flags().BoolVar(&f.keepBills, "keep-bills", false, "drop the content, and keep the cost")
	cmd.Flags().BoolVarP(&f.yes, "yes", "y", false, "do not ask")
	cmd.Flags().BoolVar(&f.subagents, "subagents", false, "delete their sub-agents too")
	cmd.Flags().BoolVar(&f.force, "force", false, "delete even a thread whose turn is being recorded, or that is damaged")
	return cmd
}

func (f *rmFlags) run(cmd *cobra.Command, args []string) error {
	if filtered := f.filter.given() || f.before != ""; filtered == (len(args) == 1) {
		return usagef("rm takes either one THREAD or a filter, such as --before 90d")
	}
	q, err := f.query()
	if err != nil {
		return err
	}
	return f.store.read(cmd.Context(), func(s store.Store) error {
		if len(args) == 1 {
			return f.removeOne(cmd, s.(fullStore), args[0])
		}
		return f.removeMatching(cmd, s.(fullStore), q)
	})
}

func (f *rmFlags) removeOne(cmd *cobra.Command, s fullStore, prefix string) error {
	ctx := cmd.Context()
	stderr := cmd.ErrOrStderr()
	if _, err := s.Thread(ctx, prefix); errors.Is(err, store.ErrDamaged) {
		if !f.force || f.subagents || f.keepBills {
			return fmt.Errorf("%w (mend it with verify --rebuild, or delete it alone with --force)", err)
		}
		if err = s.Delete(ctx, prefix); err == nil {
			warnf(stderr, "deleted %s (damaged)", prefix)
		}
		return err
	}
	t, err := resolve(ctx, s, prefix)
	if errors.Is(err, store.ErrNotFound) {
		// Deleting it again completes a deletion that was cut short.
		if again := s.Delete(ctx, prefix); !errors.Is(again, store.ErrNotFound) {
			return again
		}
		if removed, _ := s.Removed(ctx, prefix); !removed.IsZero() {
			return fmt.Errorf("thread %s is deleted already", prefix)
		}
	}
	if err != nil {
		return err
	}
	doomed, err := report.Family(ctx, s, t)
	if err != nil {
		return err
	}
	var kept []store.Thread
	if !f.subagents {
		kept = doomed[1:]
		doomed = doomed[:1]
	}
	for _, t := range doomed {
		if err := f.refuseRunning(ctx, s, t); err != nil {
			return err
		}
	}
	// Sub-agents go first, so that the same command can finish what failed halfway.
	for _, t := range slices.Backward(doomed) {
		if err := f.remove(ctx, s, t.ID); err != nil {
			return err
		}
		warnf(stderr, "deleted %s%s (%s)", f.part(), t.ID, count(t.NextSeq, "envelope"))
	}
	for _, t := range kept {
		warnf(stderr, "kept its sub-agent %s", t.ID)
	}
	if err := s.Erase(ctx); err != nil {
		return fmt.Errorf("thread %s is %w: %w", t.ID, store.ErrNotErased, err)
	}
	return nil
}

var errRecording = errors.New("is in the middle of a turn that is being recorded (delete it anyway with --force)")

func (f *rmFlags) refuseRunning(ctx context.Context, s store.Store, t store.Thread) error {
	unrecorded, err := store.Unrecorded(ctx, s, t)
	if err != nil || !t.Running() || unrecorded || f.force {
		return err
	}
	return fmt.Errorf("thread %s %w", t.ID, errRecording)
}

func (f *rmFlags) remove(ctx context.Context, s fullStore, threadID string) error {
	if !f.keepBills {
		return s.Discard(ctx, threadID)
	}
	_, err := s.Rewrite(ctx, threadID, store.KeepBills())
	return err
}

// part returns the words for what goes of a thread, to stand before its name.
func (f *rmFlags) part() string {
	if f.keepBills {
		return "the content of "
	}
	return ""
}

func erase(ctx context.Context, s store.Pruner) error {
	if err := s.Erase(ctx); err != nil {
		return fmt.Errorf("copies may stay on disk until this command is run again: %w", err)
	}
	return nil
}
