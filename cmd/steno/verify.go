package main

import (
	"cmp"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/steno/steno/cmd/steno/internal/render"
	"github.com/steno/steno/report"
	"github.com/steno/steno/store"
)

type verifyFlags struct {
	scope         scopeFlags
	json, rebuild bool
}

func newVerifyCommand() *cobra.Command {
	var f verifyFlags
	cmd := &cobra.Command{
		Use:   "verify [flags] [THREAD]",
		Short: "Check that stored threads are whole",
		Long: `Check a thread and its sub-agents, or the whole store: numbering, the pairing of
calls and turns, gaps, lost turns and unreported usage. Without THREAD it also
holds the summaries and bills that the store keeps to the envelopes, and checks an
SQLite file. Where only those are wrong, --rebuild mends them.

The exit status is 1 if anything is damaged or missing. What Codex never reported is
only a warning. So is what may still be running: the last turn while something records
it, or a command, which can outlive its turn. Any other call without a result is
missing one.`,
		Example:           `  steno verify 01a2ac59`,
		Args:              threadArgs(0),
		ValidArgsFunction: f.scope.store.completeArgument,
		RunE: func(cmd *cobra.Command, args []string) error {
			if f.rebuild && len(args) > 0 {
				return usagef("--rebuild is for the whole store, and takes no THREAD")
			}
			if f.rebuild {
				rebuild := func(s store.Store) error { return s.(fullStore).Rebuild(cmd.Context()) }
				if err := f.scope.store.read(cmd.Context(), rebuild); err != nil {
					return err
				}
			}
			return f.scope.read(cmd.Context(), args, store.Query{}, func(s store.Store, threads []store.Thread, damage error) error {
				return f.verify(cmd, s, threads, damage, len(args) == 0)
			})
		},
	}
	f.scope.bind(cmd)
	cmd.Flags().BoolVar(&f.rebuild, "rebuild", false, "first derive the summaries, bills and search index anew from the envelopes")
	bindJSON(cmd, &f.json)
	return cmd
}

func (f *verifyFlags) verify(cmd *cobra.Command, s store.Store, threads []store.Thread, damage error, wholeStore bool) error {
	audit, err := report.Verify(cmd.Context(), s, threads)
	if err != nil {
		return err
	}
	var verdict error
	if !audit.Complete {
		verdict = fmt.Errorf("something is damaged or missing in %s", count(audit.Incomplete(), "thread"))
	}
	if wholeStore {
		damage = cmp.Or(s.(fullStore).Check(cmd.Context()), damage) // Check also meets what the listing did
	}
	if damage != nil {
		audit.Complete = false
		audit.StoreError = damage.Error()
		verdict = addError(verdict, damage)
	}
	if f.json {
		return cmp.Or(verdict, printJSON(cmd.OutOrStdout(), audit))
	}
	return cmp.Or(verdict, render.Audit(cmd.OutOrStdout(), audit))
}
