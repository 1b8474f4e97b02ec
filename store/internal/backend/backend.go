// Package backend holds what the back ends of package store have in common.
package backend

import (
	"errors"
	"fmt"
	"iter"
	"sync/atomic"
	"time"

	"github.com/steno/steno/envelope"
	"github.com/steno/steno/store"
)

// NotFound returns the error for a thread that a store does not have.
func NotFound(threadID string) error {
	return fmt.Errorf("%w: %q", store.ErrNotFound, threadID)
}

// NewerFormat returns the error for a store whose format is past the known one.
func NewerFormat(version, known int) error {
	return fmt.Errorf("%w (version %d; this steno reads version %d)", store.ErrNewerFormat, version, known)
}

// Decode returns the envelope that is stored as line at a seq of a thread. One
// that belongs elsewhere is damage, which no checksum of the line can show.
func Decode(line []byte, threadID string, seq int64) (e envelope.Envelope, err error) {
	if err = e.UnmarshalJSON(line); err == nil && (e.ThreadID != threadID || e.Seq != seq) {
		err = fmt.Errorf("its place holds seq %d of thread %q", e.Seq, e.ThreadID)
	}
	if err != nil {
		return envelope.Envelope{}, fmt.Errorf("%w: seq %d of thread %q: %w", store.ErrDamaged, seq, threadID, err)
	}
	return e, nil
}

// Once returns a sequence that is values the first time, and then only an error.
func Once[T any](values iter.Seq2[T, error]) iter.Seq2[T, error] {
	var used atomic.Bool
	return func(yield func(T, error) bool) {
		if used.Swap(true) {
			yield(*new(T), errors.New("a store's live sequence can be read only once"))
			return
		}
		values(yield)
	}
}

// Ticks is t in 100 ns since the year 1, for a column to sort by. It is rounded down, and
// held to just outside the years that an envelope can have.
func Ticks(t time.Time) int64 {
	const first, last = -62135596800, 253402300799
	return (min(max(t.Unix(), first-1), last+1)-first)*1e7 + int64(t.Nanosecond()/100)
}
