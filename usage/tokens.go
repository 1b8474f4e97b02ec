// Package usage turns the token counts that Codex reports into bills that add up.
//
// Use a [Converter] where cumulative totals are all there is. Use a [Meter] for
// a real Codex thread, whose totals are repeated, inherited and rewound.
package usage

import "math"

// Tokens counts tokens in six buckets. Input includes Cached and CacheWrite,
// and Output includes Reasoning.
type Tokens struct {
	Input      int64 `json:"input"`
	Cached     int64 `json:"cached"`
	CacheWrite int64 `json:"cache_write"`
	Output     int64 `json:"output"`
	Reasoning  int64 `json:"reasoning"`
	// Total is normally Input plus Output. Codex also puts estimates of the
	// context's size here, so it is never billed.
	Total int64 `json:"total"`
}

// maxPlausible is far more than any thread has used, and leaves room to add up
// thousands of such counts.
const maxPlausible = 1 << 48

// Plausible reports whether no bucket is too large to be a real count.
func (t Tokens) Plausible() bool {
	return max(t.Input, t.Cached, t.CacheWrite, t.Output, t.Reasoning, t.Total) <= maxPlausible
}

// Add returns t plus u, bucket by bucket. A sum stops at [math.MaxInt64].
func (t Tokens) Add(u Tokens) Tokens {
	return Tokens{
		add(t.Input, u.Input), add(t.Cached, u.Cached), add(t.CacheWrite, u.CacheWrite),
		add(t.Output, u.Output), add(t.Reasoning, u.Reasoning), add(t.Total, u.Total),
	}
}

// Sum returns Input plus Output, which is all that is billed. It stops at [math.MaxInt64].
func (t Tokens) Sum() int64 { return add(t.Input, t.Output) }

func add(a, b int64) int64 {
	if b > 0 && a > math.MaxInt64-b {
		return math.MaxInt64
	}
	return a + b
}

// Sub returns t minus u, bucket by bucket, and whether no bucket went below zero.
func (t Tokens) Sub(u Tokens) (Tokens, bool) {
	d := Tokens{
		t.Input - u.Input, t.Cached - u.Cached, t.CacheWrite - u.CacheWrite,
		t.Output - u.Output, t.Reasoning - u.Reasoning, t.Total - u.Total,
	}
	return d, min(d.Input, d.Cached, d.CacheWrite, d.Output, d.Reasoning, d.Total) >= 0
}

// IsZero reports whether there is nothing to bill: every bucket but Total is zero.
func (t Tokens) IsZero() bool {
	return t == Tokens{Total: t.Total}
}
