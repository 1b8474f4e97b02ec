package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/steno/steno/cmd/steno/internal/render"
	"github.com/steno/steno/forward"
	"github.com/steno/steno/report"
	"github.com/steno/steno/store"
	"github.com/steno/steno/store/sqlite"
	"github.com/steno/steno/watch"
)

// A status is what status prints with --json.
type status struct {
	Store   string `json:"store"`
	Bytes   int64  `json:"bytes,omitempty"`
	Threads int    `json:"threads"`
	*watch.Status
	Forwarding []forward.Status `json:"forwarding"`
}

func newStatusCommand() *cobra.Command {
	var where storeFlag
	var asJSON bool
	cmd := &cobra.Command{
		Use:               "status [flags]",
		Short:             "Say what is watched, stored and forwarded, and what needs attention",
		Example:           `  steno status`,
		Args:              onlyFlags,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return where.read(cmd.Context(), func(s store.Store) error {
				st, err := readStatus(cmd.Context(), s, &where)
				if err != nil {
					return err
				}
				if asJSON {
					return printJSON(cmd.OutOrStdout(), st)
				}
				return st.print(cmd.OutOrStdout())
			})
		},
	}
	where.bind(cmd)
	bindJSON(cmd, &asJSON)
	return cmd
}

func readStatus(ctx context.Context, s store.Store, where *storeFlag) (*status, error) {
	watched, err := watch.ReadStatus(ctx, s, agents)
	if err != nil {
		return nil, err
	}
	forwarded, err := forward.ReadStatus(ctx, s)
	if err != nil {
		return nil, err
	}
	st := &status{Store: "NATS", Status: watched, Forwarding: append([]forward.Status{}, forwarded...)}
	threads, damage := report.Threads(ctx, s, store.Query{})
	st.Threads = len(threads)
	if damage != nil {
		st.Problems = append(st.Problems, damage.Error())
	}
	for _, destination := range forwarded {
		if destination.LastError != "" {
			st.Problems = append(st.Problems, "forwarding to "+destination.Name+" is held up")
		}
		st.Problems = append(st.Problems, destination.Stopped...)
	}
	if where.remote() {
		return st, nil
	}
	st.Store = where.location()
	if st.Store == "" {
		st.Store, err = sqlite.DefaultPath()
	}
	for _, suffix := range []string{"", "-wal"} {
		if info, err := os.Stat(st.Store + suffix); err == nil {
			st.Bytes += info.Size()
		}
	}
	return st, err
}

func (st *status) print(stdout io.Writer) error {
	const listed = 8
	table := tabwriter.NewWriter(stdout, 0, 0, 2, ' ', 0)
	row := func(name, format string, args ...any) {
		text := strings.Join(strings.Fields(render.Harmless(fmt.Sprintf(format, args...))), " ")
		_, _ = fmt.Fprintf(table, "%s\t%s\n", name, text) // Flush has the error
	}
	size := ""
	if st.Bytes > 0 {
		size = fmt.Sprintf(", %.1f MB", float64(st.Bytes)/1e6)
	}
	row("Store", "%s: %s%s", st.Store, count(st.Threads, "thread"), size)
	if st.WatcherPID != 0 {
		row("Watch", "running, as process %d", st.WatcherPID)
	} else {
		row("Watch", "not running (steno service install starts it at login)")
	}
	for _, a := range st.Agents {
		read := "no files yet"
		if a.Files > 0 {
			read = count(a.Files, "file") + ", the latest from " + ago(a.Latest)
		}
		row("  "+a.Name, "%s: %s", strings.Join(a.Folders, ", "), read)
	}
	for _, destination := range st.Forwarding {
		row("Forward", "%s: %s", destination.Name, describeBacklog(destination))
	}
	for _, problem := range st.Problems[:min(len(st.Problems), listed)] {
		row("Attention", "%s", problem)
	}
	if more := len(st.Problems) - listed; more > 0 {
		row("Attention", "%d more; --json lists them all", more)
	} else if len(st.Problems) == 0 {
		row("Attention", "nothing")
	}
	return table.Flush()
}

func ago(then time.Time) string {
	switch d := max(time.Since(then), 0); {
	case d < time.Minute:
		return count(int(d.Seconds()), "second") + " ago"
	case d < time.Hour:
		return count(int(d.Minutes()), "minute") + " ago"
	case d < 48*time.Hour:
		return count(int(d.Hours()), "hour") + " ago"
	default:
		return count(int(d.Hours()/24), "day") + " ago"
	}
}
