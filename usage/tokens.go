// Package usage turns the token counts that Codex reports into bills that add up.
//
// Use a [Converter] where cumulative totals are all there is. Use a [Meter] for
// a real Codex thread, whose totals are repeated, inherited and rewound.
package usage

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

// Add returns t plus u, bucket by bucket.
func (t Tokens) Add(u Tokens) Tokens {
	return Tokens{
		t.Input + u.Input, t.Cached + u.Cached, t.CacheWrite + u.CacheWrite,
		t.Output + u.Output, t.Reasoning + u.Reasoning, t.Total + u.Total,
	}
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
