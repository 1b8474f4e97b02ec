package usage

// A Converter turns one thread's cumulative totals into deltas. The zero value
// is ready, and counts its first total whole. It is not safe for concurrent use.
type Converter struct {
	baseline Tokens
	skipNext bool
}

// Delta returns the growth from the baseline to total, which becomes the new
// baseline. A total that is lower in any bucket is a reset, and counts whole.
func (c *Converter) Delta(total Tokens) Tokens {
	delta, grew := total.Sub(c.baseline)
	switch {
	case c.skipNext:
		delta = Tokens{}
	case !grew:
		delta = total
	}
	c.SetBaseline(total)
	return delta
}

// SetBaseline says that total has been counted already.
func (c *Converter) SetBaseline(total Tokens) {
	*c = Converter{baseline: total}
}

// BaselineOnNext makes the next total the baseline, counting none of it.
func (c *Converter) BaselineOnNext() {
	c.skipNext = true
}

// Reset forgets the baseline, so that the next total counts whole.
func (c *Converter) Reset() {
	*c = Converter{}
}
