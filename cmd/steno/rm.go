package main

import (
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/steno/steno/internal/report"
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
Codex's own files.`,
		Example:           `  steno rm --subagents 01a2ac59`,
		Args:              threadArgs(1),
		ValidArgsFunction: f.store.completeArgument,
		RunE: func(cmd *cobra.Command, args []string) error {
			return f.store.read(cmd.Context(), func(s store.Store) error { return f.remove(cmd, s, args[0]) })
		},
	}
	f.store.bind(cmd)
	cmd.Flags().BoolVar(&f.subagents, "subagents", false, "delete its sub-agents too")
	cmd.Flags().BoolVar(&f.force, "force", false, "delete even a thread whose turn has no end yet, or that is damaged")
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
		if t.Running() && !f.force {
			return fmt.Errorf("thread %s is in the middle of a turn and may still be recorded (delete it anyway with --force)", t.ID)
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
