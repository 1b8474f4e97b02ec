package main

import (
	"errors"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/steno/steno/internal/render"
	"github.com/steno/steno/internal/report"
	"github.com/steno/steno/store"
)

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
		Args:              cobra.NoArgs,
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
				return printJSON(stdout, trees)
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

// A moment is the value of a flag that takes a time, or how long ago that was.
type moment struct{ time.Time }

func (m *moment) Type() string { return "time" }

func (m *moment) String() string {
	if m.IsZero() {
		return ""
	}
	return m.Format(time.RFC3339)
}

func (m *moment) Set(value string) (err error) {
	m.Time, err = parseMoment(strings.TrimSpace(value), time.Now())
	return err
}

// parseMoment takes a time without a zone to be in that of now.
func parseMoment(value string, now time.Time) (time.Time, error) {
	if ago, err := time.ParseDuration(value); err == nil && ago >= 0 {
		return now.Add(-ago), nil
	}
	for suffix, unit := range map[string]time.Duration{"d": 24 * time.Hour, "w": 7 * 24 * time.Hour} {
		digits, ok := strings.CutSuffix(value, suffix)
		if n, err := strconv.ParseFloat(digits, 64); ok && err == nil && n >= 0 && n*float64(unit) < math.MaxInt64 {
			return now.Add(-time.Duration(n * float64(unit))), nil
		}
	}
	for _, layout := range []string{time.DateOnly, time.RFC3339, "2006-01-02T15:04:05", "2006-01-02T15:04"} {
		if at, err := time.ParseInLocation(layout, strings.Replace(value, " ", "T", 1), now.Location()); err == nil {
			return at, nil
		}
	}
	return time.Time{}, errors.New("give a duration such as 36h or 7d, or a date such as 2026-01-31")
}
