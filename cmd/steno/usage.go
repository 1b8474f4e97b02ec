package main

import (
	"cmp"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/steno/steno/internal/prices"
	"github.com/steno/steno/internal/render"
	"github.com/steno/steno/internal/report"
	"github.com/steno/steno/store"
)

type usageFlags struct {
	scope      scopeFlags
	by, prices string
	json       bool
}

func newUsageCommand() *cobra.Command {
	f := usageFlags{by: string(report.ByModel)}
	cmd := &cobra.Command{
		Use:   "usage [flags] [THREAD]",
		Short: "Sum up the tokens and costs of stored threads",
		Long: `Sum up the bills of a thread and its sub-agents, or of the whole store. A fork is a
thread of its own. Reverted turns stay billed. Days are those of the local time zone.

The price file is in the format of LiteLLM's model_prices_and_context_window.json.
A model that it has no price for shows as unpriced.

If something is damaged or missing in a thread, it prints what it has and the exit
status is 1. Usage that Codex never reported is only a warning.`,
		Example: `  steno usage --by day --prices model_prices_and_context_window.json
  steno usage 01a2ac59 --no-subagents --json`,
		Args:              threadArgs(0),
		ValidArgsFunction: f.scope.store.completeArgument,
		RunE:              f.run,
	}
	f.scope.bind(cmd)
	bindJSON(cmd, &f.json)
	bindChoice(cmd, &f.by, "by", "what a row stands for", string(report.ByModel), string(report.ByThread), string(report.ByDay))
	bindString(cmd, &f.prices, "prices", "work out costs by the price `FILE`, or - for stdin")
	return cmd
}

func (f *usageFlags) run(cmd *cobra.Command, args []string) error {
	opts := report.UsageOptions{By: report.Grouping(f.by), Zone: time.Local}
	if f.prices != "" {
		in, release, err := openInput(cmd, f.prices)
		if err != nil {
			return fmt.Errorf("--prices: %w", err)
		}
		defer release()
		if opts.Prices, err = prices.Read(in); err != nil {
			return fmt.Errorf("%s: %w", in.Name, err)
		}
	}
	return f.scope.read(cmd.Context(), args, func(s store.Store, threads []store.Thread, _ error) error {
		bill, err := report.Bill(cmd.Context(), s, threads, opts)
		if err != nil {
			return err
		}
		var verdict error
		if n := len(bill.Incomplete); n > 0 {
			verdict = fmt.Errorf("the bill may be short: something is damaged or missing in %s", count(n, "thread"))
		}
		stdout := cmd.OutOrStdout()
		if f.json {
			return cmp.Or(printJSON(stdout, bill), verdict)
		}
		return cmp.Or(render.Usage(stdout, room(stdout), bill, opts.Prices != nil), verdict)
	})
}
