package main

import (
	"time"

	"github.com/spf13/cobra"

	"github.com/steno/steno/internal/render"
	"github.com/steno/steno/internal/report"
	"github.com/steno/steno/store"
)

// A listing is what list prints with --json.
type listing struct {
	Threads []*report.Tree `json:"threads"`
}

func newListCommand() *cobra.Command {
	var (
		where  storeFlag
		since  moment
		limit  int
		asJSON bool
	)
	cmd := &cobra.Command{
		Use:   "list [flags]",
		Short: "List the stored threads",
		Long: `List the stored threads, newest first. Sub-agents stand under their parent, which
is as new as the newest of them. TOKENS is a thread's own input plus output.`,
		Example: `  steno list --limit 20
  steno list --since 7d --json`,
		Args:              onlyFlags,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if limit < 0 {
				return usagef("--limit cannot be negative")
			}
			var trees []*report.Tree
			err := where.read(cmd.Context(), func(s store.Store) (err error) {
				trees, err = report.List(cmd.Context(), s, report.ListOptions{Since: since.Time, Limit: limit, Once: where.remote()})
				return err
			})
			switch stdout := cmd.OutOrStdout(); {
			case err != nil:
				return err
			case asJSON:
				return printJSON(stdout, listing{trees})
			case len(trees) > 0:
				return render.List(stdout, room(stdout), time.Now(), trees)
			case since.IsZero():
				warnf(cmd.ErrOrStderr(), "the store has no threads")
			default:
				warnf(cmd.ErrOrStderr(), "no thread was updated since %s", &since)
			}
			return nil
		},
	}
	where.bind(cmd)
	bindJSON(cmd, &asJSON)
	cmd.Flags().Var(&since, "since", "only threads updated since `WHEN`: 36h, 7d, 2w, 2026-01-31 or an RFC 3339 time")
	cmd.Flags().IntVar(&limit, "limit", 0, "at most `N` threads, each with its sub-agents (default all)")
	complete(cmd, "since", cobra.FixedCompletions([]cobra.Completion{"1h", "24h", "7d", "30d"}, cobra.ShellCompDirectiveNoFileComp))
	complete(cmd, "limit", cobra.NoFileCompletions)
	return cmd
}
