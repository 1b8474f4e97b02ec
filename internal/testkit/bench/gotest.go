//go:build unix

package main

import (
	"context"
	"fmt"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
)

// goBench runs a package's benchmark, and returns the best ns/op of two of its cases.
func goBench(ctx context.Context, pkg, name string, cases [2]string) (ns [2]float64, err error) {
	out, err := exec.CommandContext(ctx, "go", "test", "-run=-", "-bench=^"+name+"$", "-benchtime=0.3s", "-count=3", pkg).CombinedOutput()
	if err != nil {
		return ns, fmt.Errorf("%s: %w\n%s", name, err, out)
	}
	for i, c := range cases {
		var runs []float64
		for _, match := range regexp.MustCompile(name+"/"+c+`\b\S*\s+\d+\s+([\d.]+) ns/op`).FindAllSubmatch(out, -1) {
			if n, err := strconv.ParseFloat(string(match[1]), 64); err == nil {
				runs = append(runs, n)
			}
		}
		if runs == nil {
			return ns, fmt.Errorf("%s has no figure for %s:\n%s", name, c, out)
		}
		ns[i] = slices.Min(runs)
	}
	return ns, nil
}

func (b *bench) longAnswer(ctx context.Context) error {
	ns, err := goBench(ctx, ".", "BenchmarkLongAnswer", [2]string{"5000", "50000"})
	if err == nil {
		b.report("ten times the answer: time", ns[1]/ns[0], "×", target{atMost: 12},
			"50,000 deltas in %.1f ms, 5,000 in %.1f ms", ns[1]/1e6, ns[0]/1e6)
	}
	return err
}

// proxy halves the difference, since a round trip crosses the proxy twice.
func (b *bench) proxy(ctx context.Context) error {
	ns, err := goBench(ctx, "./appserver", "BenchmarkProxyDelay", [2]string{"direct", "proxied"})
	if err == nil {
		b.report("the proxy's delay per line", (ns[1]-ns[0])/2e3, " µs", target{}, "round trips of %.0f against %.0f µs", ns[1]/1e3, ns[0]/1e3)
	}
	return err
}
