package main

import (
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/steno/steno"
)

// reportDrift names, once each, what Codex sent that this steno does not know.
func reportDrift(stderr io.Writer, stats steno.Stats) {
	for _, line := range describeDrift(stats, "drift", "drift") {
		warnf(stderr, "%s", line)
	}
}

// describeDrift returns a line for each name in the drift. It labels those that
// are merely unknown apart from those that steno reads and found changed.
func describeDrift(stats steno.Stats, unknown, changed string) (lines []string) {
	for _, drift := range []struct {
		label, what, outcome string
		counts               map[string]int
	}{
		{unknown, "unknown method", "left out", stats.Drift.Methods},
		{unknown, "unknown item type", "kept as a tool call", stats.Drift.Items},
		{changed, "unexpected value of", "the rest of the event is kept", stats.Drift.Fields},
	} {
		for _, name := range slices.Sorted(maps.Keys(drift.counts)) {
			lines = append(lines, fmt.Sprintf("%s: %s %.100q (%s; %s)", drift.label, drift.what, name, count(drift.counts[name], "time"), drift.outcome))
		}
	}
	return lines
}
