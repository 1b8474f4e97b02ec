//go:build unix

package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"os/exec"
	"runtime"
	"syscall"
	"time"
)

// loadThreads is how often the long session is repeated to make the load.
const loadThreads = 30

// A cost is what one run took.
type cost struct{ seconds, cpuSeconds, peakMiB float64 }

// command runs steno with its output going to the null device. A word on stderr is
// an error, unless it is chatty.
func (b *bench) command(ctx context.Context, chatty bool, args ...string) (cost, error) {
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, b.steno, args...)
	cmd.Stderr = &stderr
	c, err := measure(cmd)
	if err != nil || !chatty && stderr.Len() > 0 {
		return c, errors.Join(err, fmt.Errorf("steno %s said: %.500s", args[0], &stderr))
	}
	return c, nil
}

// measure runs a program to its end.
func measure(cmd *exec.Cmd) (cost, error) {
	c, err := timed(cmd.Run)
	if err != nil {
		return c, fmt.Errorf("%s: %w", cmd.Path, err)
	}
	c.cpuSeconds = (cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()).Seconds()
	c.peakMiB = float64(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss) / (1 << 10)
	if runtime.GOOS == "darwin" {
		c.peakMiB /= 1 << 10 // it counts bytes
	}
	return c, nil
}

func timed(run func() error) (cost, error) {
	runtime.GC()
	start := time.Now()
	err := run()
	return cost{seconds: time.Since(start).Seconds()}, err
}

// race runs the contestants in turn, round after round, and returns the fastest
// run of each, with its highest peak of memory.
func race(rounds int, contestants ...func() (cost, error)) ([]cost, error) {
	best := make([]cost, len(contestants))
	for i := range best {
		best[i].seconds = math.Inf(1)
	}
	for range rounds {
		for i, run := range contestants {
			c, err := run()
			if err != nil {
				return nil, err
			}
			peak := max(c.peakMiB, best[i].peakMiB)
			if c.seconds < best[i].seconds {
				best[i] = c
			}
			best[i].peakMiB = peak
		}
	}
	return best, nil
}

func (b *bench) replay(ctx context.Context, path string) func() (cost, error) {
	return func() (cost, error) { return b.command(ctx, false, "replay", "--strict", path) }
}

func inProcess(run func() error) func() (cost, error) {
	return func() (cost, error) { return timed(run) }
}

func (b *bench) speed(ctx context.Context) error {
	path, size, err := b.sessions(loadThreads)
	if err != nil {
		return err
	}
	notifications := 0
	if err := eachLine(path, func(line []byte) error {
		if bytes.HasPrefix(line, []byte(`{"method":`)) {
			notifications++
		}
		return nil
	}); err != nil {
		return err
	}
	// The two short runs come twice in a round, since noise weighs most on them.
	replay, valid := b.replay(ctx, path), inProcess(func() error { return floor(path) })
	best, err := race(5,
		replay, valid, inProcess(func() error { return standard(path) }),
		replay, valid, inProcess(func() error { return rpc(ctx, path, notifications) }))
	if err != nil {
		return err
	}
	rate := func(i, j int) float64 { return float64(size) / 1e6 / min(best[i].seconds, best[j].seconds) }
	own, least, decoded, delivered := rate(0, 3), rate(1, 4), rate(2, 2), rate(5, 5)
	const from = "%.0f against %.0f MB/s"
	b.report("replay against jsonrpc2", own/delivered, "×", target{atLeast: 20}, from, own, delivered)
	b.report("replay against encoding/json", own/decoded, "×", target{atLeast: 7}, from, own, decoded)
	b.report("replay against gjson.Valid", 100*own/least, "%", target{atLeast: 40}, from, own, least)
	return nil
}

func (b *bench) growth(ctx context.Context) error {
	small, size, err := b.sessions(loadThreads)
	if err != nil {
		return err
	}
	large, _, err := b.sessions(10 * loadThreads)
	if err != nil {
		return err
	}
	best, err := race(3, b.replay(ctx, small), b.replay(ctx, large))
	if err != nil {
		return err
	}
	one, ten := best[0], best[1]
	b.report("replay's peak memory", one.peakMiB, " MiB", target{atMost: 64}, "%.0f MB of input", float64(size)/1e6)
	b.report("ten times the input: memory", ten.peakMiB/one.peakMiB, "×", target{atMost: 1.5}, "%.1f against %.1f MiB", ten.peakMiB, one.peakMiB)
	b.report("ten times the input: time", ten.seconds/one.seconds, "×", target{atMost: 12}, "%.2f against %.2f s", ten.seconds, one.seconds)
	return os.Remove(large)
}
