package main

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"os"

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
	maps.Copy(report.Methods, stats.Drift.Methods)
	maps.Copy(report.Items, stats.Drift.Items)
	maps.Copy(report.Fields, stats.Drift.Fields)
	text := describeDrift(stats, "warning", "breaking")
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
	c.Stream, release, err = openInput(cmd, path)
	if err != nil {
		return stats, err
	}
	defer release()
	if f.client != "" {
		c.Client, release, err = openInput(cmd, f.client)
		if err != nil {
			return stats, err
		}
		defer release()
		c.OnMismatch = c.OnBadLine
	}
	return capture.Replay(cmd.Context(), c, steno.JSONLines(io.Discard), steno.Options{})
}
