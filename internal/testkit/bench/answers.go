//go:build unix

package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"github.com/steno/steno/report"
)

// ccusageFolder is where "make bench" installs it.
const ccusageFolder = ".tools/ccusage/node_modules"

// on returns a run of steno on a history's store.
func (b *bench) on(ctx context.Context, h history, args ...string) func() (cost, error) {
	return func() (cost, error) { return b.command(ctx, true, append(args, "--store", h.store)...) }
}

// firstImport returns a run of import into a new store.
func (b *bench) firstImport(ctx context.Context, h history) func() (cost, error) {
	return func() (cost, error) {
		if err := os.RemoveAll(h.store); err != nil {
			return cost{}, err
		}
		return b.on(ctx, h, "import", h.home)()
	}
}

// ccusage returns the daily report of its native program, without the time that its
// launcher takes to start Node.js.
func (b *bench) ccusage(ctx context.Context, h history) *exec.Cmd {
	programs, _ := filepath.Glob(ccusageFolder + "/@ccusage/*/bin/ccusage") // the pattern is sound
	cmd := exec.CommandContext(ctx, append(programs, ccusageFolder+"/.bin/ccusage")[0], "codex", "daily", "--json", "--offline", "--timezone", "UTC")
	cmd.Env = []string{"HOME=" + b.dir, "CODEX_HOME=" + h.home}
	return cmd
}

func (b *bench) answers(ctx context.Context) error {
	h, err := b.history(ctx, 300, 60)
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(h.home) }() // the whole folder goes at the end
	usage := b.on(ctx, h, "usage", "--by", "day")
	best, err := race(3, func() (cost, error) { return measure(b.ccusage(ctx, h)) },
		b.firstImport(ctx, h), usage, b.on(ctx, h, "import", h.home))
	if err != nil {
		return err
	}
	ccusage := best[0]
	b.compare("first import against ccusage", best[1], ccusage, 6)
	b.compare("import of nothing new against ccusage", best[3], ccusage, 0.25)
	b.compare("usage --by day against ccusage", best[2], ccusage, 0.2)
	stored := sizeOf(h.store, h.store+"-wal")
	b.report("the store against the files", 100*float64(stored)/float64(h.size), "%", target{atMost: 25},
		"%d against %d MB", stored/1e6, h.size/1e6)

	search := b.on(ctx, h, "search", rareWord)
	indexing, err := search()
	if err != nil {
		return err
	}
	b.report("the first search", indexing.seconds, " s", target{}, "%.1f s of CPU, for an index of %d MB", indexing.cpuSeconds, sizeOf(h.store+"-search")/1e6)
	searches, err := race(5, search, func() (cost, error) {
		grep := exec.CommandContext(ctx, "grep", "-rl", rareWord, h.home)
		grep.Stdout = io.Discard // for the null device, it may stop at the first match
		return measure(grep)
	})
	if err != nil {
		return err
	}
	b.compare("search against grep -rl", searches[0], searches[1], 1)
	peaks := []float64{best[1].peakMiB, best[3].peakMiB, best[2].peakMiB, indexing.peakMiB, searches[0].peakMiB}
	b.report("their peak memory", slices.Max(peaks), " MiB", target{atMost: 128}, "%.0f for import, again, usage, the first search and a later one", peaks)
	return errors.Join(b.checkHits(ctx, h), b.agreement(ctx, h))
}

// compare reports the ratio of two times, with those on the CPU, which a busy machine disturbs less.
func (b *bench) compare(figure string, own, other cost, atMost float64) {
	b.report(figure, own.seconds/other.seconds, "×", target{atMost: atMost},
		"%.3f against %.3f s; on the CPU %.3f against %.3f s", own.seconds, other.seconds, own.cpuSeconds, other.cpuSeconds)
}

func decodeOutput(cmd *exec.Cmd, v any) error {
	out, err := cmd.Output()
	if err != nil {
		return fmt.Errorf("%s: %w", cmd, err)
	}
	return json.Unmarshal(out, v)
}

func (b *bench) checkHits(ctx context.Context, h history) error {
	var found struct{ Hits []struct{} }
	err := decodeOutput(exec.CommandContext(ctx, b.steno, "search", "--json", "--store", h.store, rareWord), &found)
	if err == nil && len(found.Hits) == 0 {
		return errors.New("the search found nothing")
	}
	return err
}

// agreement holds each day's tokens, and the sum of the dollars, to ccusage's.
func (b *bench) agreement(ctx context.Context, h history) error {
	var theirs struct {
		Daily []struct {
			Date                                                              string
			InputTokens, CacheReadTokens, OutputTokens, ReasoningOutputTokens int64
		}
		Totals struct{ CostUSD float64 }
	}
	var ours report.Usage
	err := errors.Join(decodeOutput(b.ccusage(ctx, h), &theirs),
		decodeOutput(exec.CommandContext(ctx, b.steno, "usage", "--by", "day", "--tz", "UTC", "--json", "--store", h.store), &ours))
	if err != nil {
		return err
	}
	if len(ours.Rows) != len(theirs.Daily) || ours.Total.Cost == nil {
		return fmt.Errorf("steno has %d days and ccusage %d, or a model has no price", len(ours.Rows), len(theirs.Daily))
	}
	same := 0
	for i, day := range theirs.Daily {
		t := ours.Rows[i].Tokens
		if t.Input-t.Cached == day.InputTokens && t.Cached == day.CacheReadTokens && t.Output == day.OutputTokens && t.Reasoning == day.ReasoningOutputTokens {
			same++
		}
	}
	b.report("days with ccusage's tokens", 100*float64(same)/float64(len(ours.Rows)), "%", target{atLeast: 100},
		"%d days, %d tokens", len(ours.Rows), ours.Total.Tokens.Total)
	b.report("dollars apart from ccusage", 100*math.Abs(*ours.Total.Cost/theirs.Totals.CostUSD-1), "%", target{atMost: 0.01},
		"$%.2f against $%.2f", *ours.Total.Cost, theirs.Totals.CostUSD)
	return nil
}

// tenfold uses short sessions, so that the larger history is about the size of that of answers.
func (b *bench) tenfold(ctx context.Context) error {
	const threads, turns = 300, 5
	small, err := b.history(ctx, threads, turns)
	if err != nil {
		return err
	}
	large, err := b.history(ctx, 10*threads, turns)
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(large.home) }() // the whole folder goes at the end
	imports, err := race(2, b.firstImport(ctx, large), b.firstImport(ctx, small))
	if err != nil {
		return err
	}
	b.compare("ten times the threads: import", imports[0], imports[1], 12)
	for figure, args := range map[string][]string{"search": {"search", rareWord}, "a week's usage": {"usage", "--by", "day", "--since", "7d"}} {
		best, err := race(9, b.on(ctx, large, args...), b.on(ctx, small, args...))
		if err != nil {
			return err
		}
		b.compare("ten times the threads: "+figure, best[0], best[1], 2)
	}
	return nil
}
