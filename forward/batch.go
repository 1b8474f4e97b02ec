package forward

import (
	"slices"
	"strconv"
)

// A batch is what one Send carries.
type batch struct {
	entries []*entry
	shift   int64
	// last is the highest canonical seq in it, or -1.
	last int64
	// question marks the empty batch that asks for the cursor.
	question bool
	// live is whether it was cut with ephemerals in it.
	live bool
}

// cut takes the next batch off a thread: both lanes in the order of writing, from
// the canonical seq given.
func (s *Sink) cut(t *thread, from int64) batch {
	b := batch{shift: t.shift, last: -1}
	canonical := t.window[min(max(from-t.first(), 0), int64(len(t.window))):]
	size := load{bytes: len("[")}
	for len(canonical)+len(t.live) > 0 {
		queue := &canonical
		if len(canonical) == 0 || len(t.live) > 0 && t.live[0].before <= canonical[0].Seq {
			queue = &t.live
		}
		e := (*queue)[0]
		size = size.plus(e.load).plus(load{bytes: len(",") + b.growth()})
		if len(b.entries) > 0 && !size.within(s.opts.BatchCount, s.opts.BatchBytes) {
			break
		}
		b.entries = append(b.entries, e)
		*queue = (*queue)[1:]
		if e.Ephemeral {
			b.live = true
			s.live = s.live.minus(e.load)
		} else {
			b.last = e.Seq
		}
	}
	t.live = slices.Clone(t.live) // so that what was taken can be collected
	return b
}

// growth is the most bytes that renumbering adds to an envelope.
func (b *batch) growth() int {
	if b.shift == 0 {
		return 0
	}
	return len(strconv.FormatInt(b.shift, 10))
}

func (b *batch) encode() []byte {
	data := []byte{'['}
	for i, e := range b.entries {
		if i > 0 {
			data = append(data, ',')
		}
		wire := e.Envelope
		if !wire.Ephemeral {
			wire.Seq += b.shift
		}
		data, _ = wire.AppendJSON(data) // Write has encoded it once
	}
	return append(data, ']')
}
