package corpus

import (
	"encoding/json"
	"testing"

	"github.com/steno/steno/envelope"
)

// A Truth says what happened in a recording. testdata/README.md has the format.
type Truth struct {
	Scenario string   `json:"scenario"`
	About    string   `json:"about"`
	Threads  []Thread `json:"threads"`
}

// A Thread is the truth about one thread.
type Thread struct {
	ID          string               `json:"id"`
	User        []string             `json:"user"`
	Assistant   []string             `json:"assistant"`
	Thinking    []string             `json:"thinking"`
	ThinkingRaw []string             `json:"thinking_raw"`
	Partial     []string             `json:"partial"`
	Tools       []Tool               `json:"tools"`
	Plans       int                  `json:"plans"`
	Turns       []envelope.EndReason `json:"turns"`
	Usage       map[string]Bill      `json:"usage"`
	// Only the truths of Claude Code have these.
	Parent       string   `json:"parent"`
	Title        string   `json:"title"`
	ClientIDs    []string `json:"client_ids"`
	CacheWrite1h int64    `json:"cache_write_1h"`
	// Derivable has other values for User, Tools or Usage where Codex tells less
	// than what happened. It is nil where Codex tells all.
	Derivable *Thread `json:"derivable"`
}

// A Tool is the truth about one call.
type Tool struct {
	// ID is "" where Codex makes one up.
	ID             string `json:"id"`
	Type           string `json:"type"`
	OK             bool   `json:"ok"`
	OutputContains string `json:"output_contains"`
}

// A Bill is what one model served.
type Bill struct {
	Input      int64 `json:"input"`
	Cached     int64 `json:"cached"`
	CacheWrite int64 `json:"cache_write"`
	Output     int64 `json:"output"`
	Reasoning  int64 `json:"reasoning"`
}

func (b Bill) plus(e *envelope.Envelope) Bill {
	return Bill{
		Input: b.Input + e.InputTokens, Cached: b.Cached + e.CachedInputTokens,
		CacheWrite: b.CacheWrite + e.CacheWriteInputTokens,
		Output:     b.Output + e.OutputTokens, Reasoning: b.Reasoning + e.ReasoningTokens,
	}
}

// Truth returns what happened in the recording.
func (r Recording) Truth(t testing.TB) (truth Truth) {
	t.Helper()
	if err := json.Unmarshal(read(t, r.truthPath), &truth); err != nil {
		t.Fatalf("reading %s: %v", r.truthPath, err)
	}
	return truth
}

// told returns as much of the truth as the traffic tells.
func (th Thread) told(wholeBill bool) Thread {
	d := th.Derivable
	if d == nil {
		return th
	}
	if d.User != nil {
		th.User = d.User
	}
	if d.Partial != nil {
		th.Partial = d.Partial
	}
	if d.Tools != nil {
		th.Tools = d.Tools
	}
	if d.Usage != nil && !wholeBill {
		th.Usage = d.Usage
	}
	return th
}

func (th Thread) tokens() (sum int64) {
	for _, b := range th.Usage {
		sum += b.Input + b.Output
	}
	return sum
}
