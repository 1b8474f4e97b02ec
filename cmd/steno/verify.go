package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/steno/steno/internal/render"
	"github.com/steno/steno/internal/report"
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

The exit status is 1 if anything is damaged or missing. What Codex never reported,
and a turn that has no end yet, are only warnings.`,
		Example:           `  steno verify 01a2ac59`,
		Args:              threadArgs(0),
		ValidArgsFunction: f.scope.store.completeArgument,
		RunE: func(cmd *cobra.Command, args []string) error {
			return f.scope.read(cmd.Context(), args, func(s store.Store, threads []store.Thread) error {
				err := f.verify(cmd, s, threads)
				if file, ok := s.(*sqlite.Store); ok && len(args) == 0 {
					err = addError(err, file.Check(cmd.Context()))
				}
				return err
			})
		},
	}
	f.scope.bind(cmd)
	bindJSON(cmd, &f.json)
	return cmd
}

func (f *verifyFlags) verify(cmd *cobra.Command, s store.Store, threads []store.Thread) (err error) {
	verdicts, incomplete := make([]report.Verdict, len(threads)), 0
	for i, t := range threads {
		if verdicts[i], err = report.Verify(cmd.Context(), s, t); err != nil {
			return err
		}
		if !verdicts[i].Complete {
			incomplete++
		}
	}
	if f.json {
		err = printJSON(cmd.OutOrStdout(), verdicts)
	} else {
		err = render.Verdicts(cmd.OutOrStdout(), verdicts)
	}
	if incomplete > 0 {
		return fmt.Errorf("something is damaged or missing in %s", count(incomplete, "thread"))
	}
	return err
}
