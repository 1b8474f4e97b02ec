package mapper

import (
	"maps"
	"strings"

	"github.com/steno/steno/internal/jsontext/lenient"
)

// Drift counts, by name, what Codex sent that the mapper does not know. Past 256
// names of one sort, the rest are counted together as "(others)".
type Drift struct {
	// Methods are notifications and server requests, which were dropped.
	Methods map[string]int `json:"methods,omitempty"`
	// Items are item types, which were mapped as tool calls.
	Items map[string]int `json:"items,omitempty"`
	// Fields had an unexpected type or value; the rest of their event was mapped.
	Fields map[string]int `json:"fields,omitempty"`
}

// Past maxDriftNames of one sort, further names are counted as otherDrift.
const (
	maxDriftNames = 256
	maxDriftName  = 200
	otherDrift    = "(others)"
)

// Drift returns a copy of the counters.
func (m *Mapper) Drift() Drift {
	return Drift{maps.Clone(m.drift.Methods), maps.Clone(m.drift.Items), maps.Clone(m.drift.Fields)}
}

func (m *Mapper) count(counter *map[string]int, sort, name string) {
	if *counter == nil {
		*counter = map[string]int{}
	}
	// The map keeps the key that it was last given, which must not be the line's.
	name = strings.Clone(name[:min(len(name), maxDriftName)])
	if (*counter)[name] == 0 && len(*counter) >= maxDriftNames {
		name = otherDrift
	}
	(*counter)[name]++
	if (*counter)[name] == 1 {
		m.opts.Logger.Warn("Codex sent something that steno does not know", sort, name)
	}
}

// decode fills v from raw, counts what had the wrong type as drift of where, and
// reports whether nothing had.
func (m *Mapper) decode(where string, raw lenient.Raw, v any) bool {
	mistyped := lenient.Decode(raw, v)
	for _, path := range mistyped {
		m.count(&m.drift.Fields, "field", where+path)
	}
	return mistyped == nil
}
