package main

import (
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/steno/steno/cmd/steno/internal/stall"
	"github.com/steno/steno/report"
	"github.com/steno/steno/store"
)

type rmFlags struct {
	store            storeFlag
	subagents, force bool
}

func newRmCommand() *cobra.Command {
	var f rmFlags
	cmd := &cobra.Command{
		Use:   "rm [flags] THREAD",
		Short: "Delete a stored thread",
		Long: `Delete a thread from the store for good, with its bill. Its sub-agents stay, as
threads of their own, unless you give --subagents. Forks always stay, and so do
Codex's own files, but import passes over the thread unless given --restore. If the
thread is used again, it is recorded from there.`,
		Example:           `  steno rm --subagents 01a2ac59`,
		Args:              threadArgs(1),
		ValidArgsFunction: f.store.completeArgument,
		RunE: func(cmd *cobra.Command, args []string) error {
			return f.store.read(cmd.Context(), func(s store.Store) error { return f.remove(cmd, s, args[0]) })
		},
	}
	f.store.bind(cmd)
	cmd.Flags().BoolVar(&f.subagents, "subagents", false, "delete its sub-agents too")
	cmd.Flags().BoolVar(&f.force, "force", false, "delete even a thread whose turn is being recorded, or that is damaged")
	return cmd
}

func (f *rmFlags) remove(cmd *cobra.Command, s store.Store, prefix string) error {
	ctx, stderr := cmd.Context(), cmd.ErrOrStderr()
	if _, err := s.Thread(ctx, prefix); errors.Is(err, store.ErrDamaged) {
		if !f.force || f.subagents {
			return fmt.Errorf("%w (delete it alone with --force)", err)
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
		if removed, _ := stall.Guard(s, storeStall).Removed(ctx, prefix); !removed.IsZero() {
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
		doomed, kept = doomed[:1], doomed[1:]
	}
	for _, t := range doomed {
		unrecorded, err := store.Unrecorded(ctx, s, t)
		if err != nil {
			return err
		}
		if t.Running() && !unrecorded && !f.force {
			return fmt.Errorf("thread %s is in the middle of a turn that is being recorded (delete it anyway with --force)", t.ID)
		}
	}
	// Sub-agents go first, so that the same command can finish what failed halfway.
	for _, t := range slices.Backward(doomed) {
		if err := s.Delete(ctx, t.ID); err != nil {
			return err
		}
		warnf(stderr, "deleted %s (%s)", t.ID, count(t.NextSeq, "envelope"))
	}
	for _, t := range kept {
		warnf(stderr, "kept its sub-agent %s", t.ID)
	}
	return nil
}
