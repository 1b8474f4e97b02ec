package backend

import (
	"bytes"
	"errors"
	"fmt"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/steno/steno/envelope"
	"github.com/steno/steno/store"
)

// An Entry is a canonical envelope with the JSON to store for it.
type Entry struct {
	*envelope.Envelope
	JSON []byte
}

// A Run is the part of a batch that belongs to one thread, in order.
type Run struct {
	ThreadID string
	Entries  []Entry
}

// Split checks and encodes the canonical envelopes of batch, and groups them by
// thread in order of appearance. It gives those runs to write, after which the memory
// of their JSON is used again. The entries point into batch.
func Split(batch []envelope.Envelope, write func([]Run) error) error {
	buffer := buffers.Get().(*[]byte)
	defer buffers.Put(buffer)
	var runs []Run
	lines := (*buffer)[:0]
	index := map[string]int{}
	for i := range batch {
		e := &batch[i]
		start := len(lines)
		if e.Ephemeral {
			continue
		}
		err := check(e)
		if err == nil {
			lines, err = e.AppendSparseJSON(lines)
		}
		if err != nil {
			return fmt.Errorf("cannot store seq %d of thread %q: %w", e.Seq, e.ThreadID, err)
		}
		if year := e.Time.UTC().Year(); year < 1 || year > 9999 {
			// Its JSON has no time, so the thread's summary must have none.
			e = new(*e)
			e.Time = time.Time{}
		}
		n, ok := index[e.ThreadID]
		if !ok {
			n = len(runs)
			index[e.ThreadID] = n
			runs = append(runs, Run{ThreadID: e.ThreadID})
		}
		runs[n].Entries = append(runs[n].Entries, Entry{e, lines[start:len(lines):len(lines)]})
	}
	*buffer = lines
	return write(runs)
}

var buffers = sync.Pool{New: func() any { return new([]byte) }}

func check(e *envelope.Envelope) error {
	switch {
	case e.ThreadID == "":
		return errors.New("the thread's id is empty")
	case !utf8.ValidString(e.ThreadID):
		return errors.New("the thread's id is not UTF-8")
	case e.Seq < 0:
		return errors.New("the seq is negative")
	}
	return nil
}

// Fresh returns the entries that a thread of next envelopes lacks, or a
// [*store.ConflictError] if any does not fit. It calls stored for the JSON at a
// seq below next.
func (r Run) Fresh(next int64, stored func(seq int64) ([]byte, error)) ([]Entry, error) {
	fresh := make([]Entry, 0, len(r.Entries))
	for _, e := range r.Entries {
		end := next + int64(len(fresh))
		var there []byte
		switch {
		case e.Seq == end:
			fresh = append(fresh, e)
			continue
		case e.Seq < next:
			var err error
			if there, err = stored(e.Seq); err != nil {
				return nil, err
			}
		case e.Seq < end:
			there = fresh[e.Seq-next].JSON
		}
		if !Same(there, e.JSON) {
			return nil, &store.ConflictError{ThreadID: r.ThreadID, Seq: e.Seq, NextSeq: end}
		}
	}
	return fresh, nil
}

// Same reports whether a and b are the JSON of the same envelope, even if
// different releases encoded them.
func Same(a, b []byte) bool {
	if bytes.Equal(a, b) {
		return true
	}
	a = recode(a)
	b = recode(b)
	return a != nil && bytes.Equal(a, b)
}

func recode(line []byte) []byte {
	var e envelope.Envelope
	if e.UnmarshalJSON(line) != nil {
		return nil
	}
	line, _ = e.AppendSparseJSON(nil) // nil if it fails
	return line
}
