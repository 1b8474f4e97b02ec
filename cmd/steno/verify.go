package main

import (
	"cmp"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/steno/steno/cmd/steno/internal/render"
	"github.com/steno/steno/report"
	"github.com/steno/steno/store"
	"github.com/steno/steno/store/sqlite"
)

type verifyFlags struct {
	scope scopeFlags
	json  bool
}

func newVerifyCommand() *cobra.Command {
	var f verifyFlags
	cmd := &cobra.Command{
		Use:   "verify [flags] [THREAD]",
		Short: "Check that stored threads are whole",
		Long: `Check a thread and its sub-agents, or the whole store: numbering, the pairing of
calls and turns, gaps, lost turns and unreported usage. Without THREAD it also
checks the file of an SQLite store.

The exit status is 1 if anything is damaged or missing. What Codex never reported is
only a warning. So is what may still be running: the last turn while something records
it, or a command, which can outlive its turn. Any other call without a result is
missing one.`,
		Example:           `  steno verify 01a2ac59`,
		Args:              threadArgs(0),
		ValidArgsFunction: f.scope.store.completeArgument,
		RunE: func(cmd *cobra.Command, args []string) error {
			return f.scope.read(cmd.Context(), args, store.Query{}, func(s store.Store, threads []store.Thread, damage error) error {
				return f.verify(cmd, s, threads, damage, len(args) == 0)
			})
		},
	}
	f.scope.bind(cmd)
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
	if file, ok := s.(*sqlite.Store); ok && wholeStore {
		damage = addError(damage, file.Check(cmd.Context()))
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
