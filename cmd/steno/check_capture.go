package main

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/steno/steno"
	"github.com/steno/steno/internal/capture"
)

// A driftReport is the output of check FILE --json.
type driftReport struct {
	Safe     bool           `json:"safe"`
	Messages int64          `json:"messages"`
	BadLines int64          `json:"bad_lines"`
	Methods  map[string]int `json:"methods"`
	Items    map[string]int `json:"items"`
	Fields   map[string]int `json:"fields"`
}

func (f *checkFlags) checkCapture(cmd *cobra.Command, path string) error {
	stats, err := f.readCapture(cmd, path)
	if err != nil {
		return err
	}
	report := driftReport{
		Safe: len(stats.Drift.Fields) == 0 && stats.BadLines == 0, Messages: stats.Messages, BadLines: stats.BadLines,
		Methods: map[string]int{}, Items: map[string]int{}, Fields: map[string]int{},
	}
	var text []string
	for _, drift := range []struct {
		what, outcome string
		from, to      map[string]int
	}{
		{"warning: unknown method", "left out", stats.Drift.Methods, report.Methods},
		{"warning: unknown item type", "kept as a tool call", stats.Drift.Items, report.Items},
		{"breaking: unexpected value of", "the rest of the event is kept", stats.Drift.Fields, report.Fields},
	} {
		maps.Copy(drift.to, drift.from)
		for _, name := range slices.Sorted(maps.Keys(drift.from)) {
			text = append(text, fmt.Sprintf("%s %q (%s; %s)", drift.what, name, count(drift.from[name], "time"), drift.outcome))
		}
	}
	var verdict error
	if report.Safe {
		text = append(text, fmt.Sprintf("Safe: read %s; %s.", count(stats.Messages, "message"), count(len(text), "warning")))
	} else {
		verdict = fmt.Errorf("not safe: %s with unexpected values, %s", count(len(report.Fields), "field"), count(stats.BadLines, "bad line"))
	}
	return errors.Join(f.print(cmd.OutOrStdout(), text, report), verdict)
}

func (f *checkFlags) readCapture(cmd *cobra.Command, path string) (stats steno.Stats, err error) {
	if path == "-" && f.client == "-" {
		return stats, usagef("only one of FILE and --client can be stdin")
	}
	if info, err := os.Stat(path); err == nil && info.IsDir() && path != "-" {
		return stats, fmt.Errorf("%s: is a folder (name one capture file, or a schema's folder with --schema)", path)
	}
	c := capture.Capture{MaxLine: int(f.maxLine), OnBadLine: func(err *capture.LineError) { warnf(cmd.ErrOrStderr(), "%v", err) }}
	c.IgnoreBanner = true // it says nothing of Codex
	var release func()
	if c.Stream, release, err = openInput(cmd, path); err != nil {
		return stats, err
	}
	defer release()
	if f.client != "" {
		if c.Client, release, err = openInput(cmd, f.client); err != nil {
			return stats, err
		}
		defer release()
		c.OnMismatch = c.OnBadLine
	}
	return capture.Replay(cmd.Context(), c, steno.JSONLines(io.Discard), steno.Options{})
}
