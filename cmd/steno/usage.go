package main

import (
	"cmp"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/steno/steno/cmd/steno/internal/render"
	"github.com/steno/steno/prices"
	"github.com/steno/steno/report"
	"github.com/steno/steno/store"
)

type usageFlags struct {
	scope      scopeFlags
	filter     filterFlags
	by, prices string
	json, csv  bool
}

func newUsageCommand() *cobra.Command {
	f := usageFlags{by: string(report.ByModel)}
	cmd := &cobra.Command{
		Use:   "usage [flags] [THREAD]",
		Short: "Sum up the tokens and costs of stored threads",
		Long: `Sum up the bills of a thread and its sub-agents, or of all threads that match the
filters. A fork is a thread of its own. Reverted turns stay billed.

Costs are API list prices, not a subscription's invoice. A file in the format of
LiteLLM's model_prices_and_context_window.json overrides them model by model. A model
with no price shows as unpriced.

If something is damaged or missing in a thread, it prints what it has and the exit
status is 1. Usage that the agent never reported is only a warning.`,
		Example: `  steno usage --since 7d --by project
  steno usage --by month,label:tenant --csv > bill.csv
  steno usage 01a2ac59 --no-subagents --json`,
		Args:              threadArgs(0),
		ValidArgsFunction: f.scope.store.completeArgument,
		RunE:              f.run,
	}
	f.scope.bind(cmd)
	f.filter.bind(cmd)
	bindJSON(cmd, &f.json)
	cmd.Flags().BoolVar(&f.csv, "csv", false, "print CSV, for a spreadsheet")
	bindString(cmd, &f.by, "by", "a row for each `K[,K]`: model, thread, day, week, month, project, agent or label:KEY")
	complete(cmd, "by", cobra.FixedCompletions([]cobra.Completion{"model", "thread", "day", "week", "month", "project", "agent", "label:"}, cobra.ShellCompDirectiveNoFileComp))
	bindString(cmd, &f.prices, "prices", "override the built-in prices by `FILE`, or - for stdin")
	return cmd
}

func (f *usageFlags) run(cmd *cobra.Command, args []string) error {
	by, err := report.ParseGroupings(f.by)
	if err != nil {
		return usagef("--by: %v", err)
	}
	if f.json && f.csv {
		return usagef("give --json or --csv, not both")
	}
	q, err := f.filter.query()
	if err != nil {
		return err
	}
	opts := &report.UsageOptions{By: by, Since: q.Since, Until: q.Until, Model: q.Model, Zone: f.filter.zone.location()}
	opts.Prices, err = readPrices(cmd, f.prices)
	if err != nil {
		return err
	}
	return f.scope.read(cmd.Context(), args, q, func(s store.Store, threads []store.Thread, _ error) error {
		bill, err := report.Bill(cmd.Context(), s, threads, opts)
		if err != nil {
			return err
		}
		if len(threads) == 0 && f.filter.given() {
			warnf(cmd.ErrOrStderr(), "no thread matches the filters")
		}
		var verdict error
		if n := len(bill.Incomplete); n > 0 {
			verdict = fmt.Errorf("the bill may be short: something is damaged or missing in %s", count(n, "thread"))
		}
		stdout := cmd.OutOrStdout()
		switch {
		case f.json:
			return cmp.Or(printJSON(stdout, bill), verdict)
		case f.csv:
			return cmp.Or(bill.WriteCSV(stdout), verdict)
		}
		return cmp.Or(render.Usage(stdout, room(stdout), bill, f.prices), verdict)
	})
}

// readPrices returns the built-in prices, with those of the file at path, if any, over them.
func readPrices(cmd *cobra.Command, path string) (*prices.List, error) {
	if path == "" {
		return prices.BuiltIn(), nil
	}
	in, release, err := openInput(cmd, path)
	if err != nil {
		return nil, fmt.Errorf("--prices: %w", err)
	}
	defer release()
	list, err := prices.Read(in)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", in.Name, err)
	}
	return list, nil
}
