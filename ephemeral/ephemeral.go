// Package ephemeral accumulates the content of items while they stream.
//
// Use a [Content] for one item, or an [Accumulator] for many. Appending costs
// the delta, and reading costs nothing: the content so far is never copied.
package ephemeral

import (
	"strings"
	"unicode/utf8"
)

// DefaultLimit is how many bytes of an item are kept unless a limit is given.
const DefaultLimit = 4 << 20

// Content is one item's content so far. The zero value is empty and ready. It
// must not be copied after use, and is not safe for concurrent use.
type Content struct {
	// Limit caps the bytes kept; the rest is cut off at a character boundary.
	// Zero means [DefaultLimit].
	Limit int

	text      strings.Builder
	truncated bool
}

// Append adds delta to the end. It keeps no reference to delta.
func (c *Content) Append(delta string) {
	if c.truncated {
		return
	}
	limit := c.Limit
	if limit <= 0 {
		limit = DefaultLimit
	}
	if room := max(limit-c.text.Len(), 0); len(delta) > room {
		for room > 0 && !utf8.RuneStart(delta[room]) {
			room--
		}
		delta = delta[:room]
		c.truncated = true
	}
	c.grow(len(delta), limit)
	c.text.WriteString(delta)
}

// grow makes room for n more bytes by doubling, but not past limit.
func (c *Content) grow(n, limit int) {
	const smallest = 128
	if need := c.text.Len() + n; need > c.text.Cap() {
		old := c.text.String()
		c.text.Reset()
		c.text.Grow(min(max(2*need, smallest), limit))
		c.text.WriteString(old)
	}
}

// Replace makes text the whole content, for a source that sends snapshots.
func (c *Content) Replace(text string) {
	c.text.Reset()
	c.truncated = false
	c.Append(text)
}

// Snapshot returns the content so far. Later changes do not affect it.
func (c *Content) Snapshot() Snapshot {
	return Snapshot{Text: c.text.String(), Truncated: c.truncated}
}

// A Snapshot is an item's content at one moment.
type Snapshot struct {
	Text string
	// Truncated is whether content was cut at the limit.
	Truncated bool
}

// An Accumulator holds the content of open items, each known by a K. The zero
// value is empty and ready. It is not safe for concurrent use.
type Accumulator[K comparable] struct {
	// Limit caps the bytes kept per item. Zero means [DefaultLimit].
	Limit int

	items map[K]*Content
}

// Append adds delta to the item, opening it if need be, and returns its content.
func (a *Accumulator[K]) Append(item K, delta string) Snapshot {
	c := a.open(item)
	c.Append(delta)
	return c.Snapshot()
}

// Replace makes text the item's whole content, and returns it.
func (a *Accumulator[K]) Replace(item K, text string) Snapshot {
	c := a.open(item)
	c.Replace(text)
	return c.Snapshot()
}

// Complete frees the item and returns its last content, and whether it was open.
func (a *Accumulator[K]) Complete(item K) (Snapshot, bool) {
	c, ok := a.items[item]
	if !ok {
		return Snapshot{}, false
	}
	delete(a.items, item)
	return c.Snapshot(), true
}

// Len returns the number of open items.
func (a *Accumulator[K]) Len() int { return len(a.items) }

func (a *Accumulator[K]) open(item K) *Content {
	c := a.items[item]
	if c == nil {
		if a.items == nil {
			a.items = map[K]*Content{}
		}
		c = &Content{Limit: a.Limit}
		a.items[item] = c
	}
	return c
}
