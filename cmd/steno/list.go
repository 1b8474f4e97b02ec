package main

import (
	"cmp"
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/steno/steno/cmd/steno/internal/render"
	"github.com/steno/steno/report"
	"github.com/steno/steno/store"
)

// A listing is what list prints with --json.
type listing struct {
	Threads []*report.Tree `json:"threads"`
}

func newListCommand() *cobra.Command {
	var (
		where  storeFlag
		filter filterFlags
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
			q, err := filter.query()
			if err != nil {
				return err
			}
			var trees []*report.Tree
			err = where.read(cmd.Context(), func(s store.Store) (err error) {
				trees, err = report.List(cmd.Context(), s, report.ListOptions{Query: q, Limit: limit, Once: where.remote()})
				if !asJSON {
					titleSubagents(cmd.Context(), s, trees)
				}
				return err
			})
			switch stdout := cmd.OutOrStdout(); {
			case err != nil:
				return err
			case asJSON:
				return printJSON(stdout, listing{trees})
			case len(trees) > 0:
				return render.List(stdout, room(stdout), time.Now(), trees)
			case !filter.given():
				warnf(cmd.ErrOrStderr(), "the store has no threads")
			default:
				warnf(cmd.ErrOrStderr(), "no thread matches")
			}
			return nil
		},
	}
	where.bind(cmd)
	bindJSON(cmd, &asJSON)
	filter.bind(cmd)
	cmd.Flags().IntVar(&limit, "limit", 0, "at most `N` threads, each with its sub-agents (default all)")
	complete(cmd, "limit", cobra.NoFileCompletions)
	return cmd
}

// titleSubagents gives those that have no title or prompt the name that their parent uses.
func titleSubagents(ctx context.Context, s store.Store, trees []*report.Tree) {
	var names report.SubagentNames
	for _, tree := range trees {
		for _, t := range tree.Walk() {
			t.Title = cmp.Or(t.Title, names.Of(ctx, s, t.Thread))
		}
	}
}
