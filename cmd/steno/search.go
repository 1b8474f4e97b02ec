package main

import (
	"cmp"
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/steno/steno/cmd/steno/internal/render"
	"github.com/steno/steno/store"
)

type searchFlags struct {
	store  storeFlag
	filter filterFlags
	limit  int
	json   bool
}

func newSearchCommand() *cobra.Command {
	var f searchFlags
	cmd := &cobra.Command{
		Use:   "search [flags] WORDS...",
		Short: "Find words in the stored threads",
		Long: `Find the prompts, answers, reasoning, commands, paths and tool output that have all of
WORDS, best first. Words in double quotes must follow each other, and so must the parts
of foo_bar.go. Nothing else is syntax, and case and accents do not count.

The first search builds an index, and each later one adds what is new.`,
		Example: `  steno search flaky migration test
  steno search --project shop --since 30d '"connection refused"'
  steno search -- git push --force`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) == 0 {
				return errors.New("search takes the WORDS to look for")
			}
			return nil
		},
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              f.run,
	}
	f.store.bind(cmd)
	f.filter.bind(cmd)
	cmd.Flags().IntVar(&f.limit, "limit", 20, "print at most `N` hits")
	bindJSON(cmd, &f.json)
	return cmd
}

func (f *searchFlags) run(cmd *cobra.Command, words []string) error {
	q, err := f.filter.query()
	if err != nil {
		return err
	}
	if f.limit < 1 {
		return usagef("--limit must be 1 or more")
	}
	meter := &threadMeter{stderr: cmd.ErrOrStderr(), task: "Indexing"}
	threads := map[string]store.Thread{}
	search := store.Search{
		Words: strings.Join(words, " "), Query: q, Limit: f.limit, Progress: meter.update,
		Allow: func(t store.Thread) bool {
			threads[t.ID] = t
			return true
		},
	}
	return f.store.read(cmd.Context(), func(s store.Store) error {
		hits, err := s.(fullStore).Search(cmd.Context(), search)
		meter.clear()
		stdout := cmd.OutOrStdout()
		switch {
		case errors.Is(err, store.ErrNoWords):
			return usageError{err}
		case err != nil && !errors.Is(err, store.ErrDamaged):
			return err
		case f.json:
			return cmp.Or(printJSON(stdout, map[string]any{"hits": hits}), err)
		case len(hits) == 0:
			warnf(cmd.ErrOrStderr(), "nothing has all of those words")
		}
		return cmp.Or(render.Hits(stdout, render.Options{Color: wantsColor(stdout)}, hits, threads), err)
	})
}
