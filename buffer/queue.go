package buffer

import (
	"container/list"
	"math"

	"github.com/steno/steno/envelope"
)

// A load is an amount of envelopes.
type load struct{ canonical, ephemeral, bytes int }

func (l load) count() int { return l.canonical + l.ephemeral }

func (l load) plus(m load) load {
	return load{l.canonical + m.canonical, l.ephemeral + m.ephemeral, l.bytes + m.bytes}
}

func (l load) minus(m load) load {
	return load{l.canonical - m.canonical, l.ephemeral - m.ephemeral, l.bytes - m.bytes}
}

type entry struct {
	envelope envelope.Envelope
	position uint64
}

type item struct{ thread, turn, id string }

func itemOf(e *envelope.Envelope) item { return item{e.ThreadID, e.TurnID, e.ItemID} }

// A queue keeps the lanes apart, so that an ephemeral can leave from the middle,
// and merges them again by position.
type queue struct {
	load
	pushed uint64 // the position of the newest entry

	ring []entry // the canonical lane, from head
	head int

	live      list.List // the ephemeral lane, of *entry
	liveItems map[item]*list.Element
	liveBytes int
}

func (q *queue) canonicalLoad() load {
	return load{canonical: q.canonical, bytes: q.bytes - q.liveBytes}
}

func (q *queue) push(e *envelope.Envelope) {
	q.pushed++
	q.bytes += e.Size()
	if e.Ephemeral {
		if q.liveItems == nil {
			q.liveItems = map[item]*list.Element{}
		}
		q.liveItems[itemOf(e)] = q.live.PushBack(&entry{*e, q.pushed})
		q.ephemeral++
		q.liveBytes += e.Size()
		return
	}
	if q.canonical == len(q.ring) {
		ring := make([]entry, max(2*len(q.ring), 16))
		copy(ring[copy(ring, q.ring[q.head:]):], q.ring[:q.head])
		q.ring = ring
		q.head = 0
	}
	q.ring[(q.head+q.canonical)%len(q.ring)] = entry{*e, q.pushed}
	q.canonical++
}

// retire removes the queued ephemeral of e's item, if there is one.
func (q *queue) retire(e *envelope.Envelope) {
	if element := q.liveItems[itemOf(e)]; element != nil {
		q.remove(element)
	}
}

func (q *queue) dropOldestEphemeral() { q.remove(q.live.Front()) }

func (q *queue) remove(element *list.Element) *envelope.Envelope {
	e := &q.live.Remove(element).(*entry).envelope
	delete(q.liveItems, itemOf(e))
	q.ephemeral--
	q.bytes -= e.Size()
	q.liveBytes -= e.Size()
	return e
}

// front returns the position of the oldest entry, or the largest there is.
func (q *queue) front() uint64 {
	position := uint64(math.MaxUint64)
	if q.canonical > 0 {
		position = q.ring[q.head].position
	}
	if q.ephemeral > 0 {
		position = min(position, q.live.Front().Value.(*entry).position)
	}
	return position
}

// pop moves up to limit envelopes to dst, oldest first.
func (q *queue) pop(dst []envelope.Envelope, limit int) []envelope.Envelope {
	for range min(limit, q.count()) {
		if q.canonical == 0 || q.ring[q.head].position != q.front() {
			dst = append(dst, *q.remove(q.live.Front()))
			continue
		}
		e := &q.ring[q.head].envelope
		dst = append(dst, *e)
		q.bytes -= e.Size()
		q.ring[q.head] = entry{}
		q.head = (q.head + 1) % len(q.ring)
		q.canonical--
	}
	return dst
}
