//go:build unix

// Bench measures steno beside its baselines, and prints each figure with its
// target. It runs from the module's root, needs 1.5 GB of temporary space, and exits
// with status 1 if a target is missed. Arguments name the parts to run.
package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"syscall"
	"text/tabwriter"
)

// The parts that measure memory come first: a child's peak memory starts at that of its parent.
var parts = []struct {
	name string
	run  func(*bench, context.Context) error
}{
	{"growth", (*bench).growth},
	{"answers", (*bench).answers},
	{"tenfold", (*bench).tenfold},
	{"show", (*bench).show},
	{"speed", (*bench).speed},
	{"answer", (*bench).longAnswer},
	{"allocations", (*bench).allocations},
	{"threads", (*bench).threads},
	{"proxy", (*bench).proxy},
}

type bench struct {
	dir, steno string
	table      *tabwriter.Writer
	missed     int
	recorded   []session
}

func main() {
	// An interrupt ends the run early, so that its files are still removed.
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, os.Args[1:])
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, only []string) (err error) {
	dir, err := os.MkdirTemp("", "steno-bench")
	if err != nil {
		return err
	}
	b := &bench{dir: dir, steno: filepath.Join(dir, "steno"), table: tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)}
	defer func() { err = errors.Join(err, b.table.Flush(), os.RemoveAll(dir)) }()
	if out, err := exec.CommandContext(ctx, "go", "build", "-o", b.steno, "./cmd/steno").CombinedOutput(); err != nil {
		return fmt.Errorf("building steno: %w\n%s", err, out)
	}
	b.row("FIGURE", "MEASURED", "TARGET", "FROM")
	for _, part := range parts {
		if len(only) > 0 && !slices.Contains(only, part.name) {
			continue
		}
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if partErr := part.run(b, ctx); partErr != nil {
			err = errors.Join(err, fmt.Errorf("%s: %w", part.name, partErr))
		}
	}
	if b.missed > 0 {
		err = errors.Join(err, fmt.Errorf("targets missed: %d", b.missed))
	}
	return err
}

func (b *bench) row(figure, measured, target, from string) {
	_, _ = fmt.Fprintf(b.table, "%s\t%s\t%s\t%s\n", figure, measured, target, from) // Flush reports it
}

// A target bounds a figure from one side, or not at all.
type target struct{ atLeast, atMost float64 }

// report adds a figure to the table. The format from says what it was worked out from.
func (b *bench) report(figure string, value float64, unit string, t target, from string, args ...any) {
	goal, met := "", true
	switch {
	case t.atLeast > 0:
		goal = fmt.Sprintf("≥ %g%s", t.atLeast, unit)
		met = value >= t.atLeast
	case t.atMost > 0:
		goal = fmt.Sprintf("≤ %g%s", t.atMost, unit)
		met = value <= t.atMost
	}
	if !met {
		goal += " MISSED"
		b.missed++
	}
	b.row(figure, digits(value)+unit, goal, fmt.Sprintf(from, args...))
}

// digits gives a figure to three significant digits, or to three decimals.
func digits(value float64) string {
	return fmt.Sprintf("%.3g", math.Round(value*1000)/1000)
}
