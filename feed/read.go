package feed

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"

	"github.com/steno/steno/envelope"
	"github.com/steno/steno/store"
)

// errShort is wrapped by the error for a history that ends before it should.
var errShort = errors.New("the history ends early")

// span yields every envelope from seq from up to end, or else an error.
func span(ctx context.Context, s store.Store, id string, from, end int64) iter.Seq2[*envelope.Envelope, error] {
	return func(yield func(*envelope.Envelope, error) bool) {
		if from >= end {
			return
		}
		next := from
		for e, err := range s.History(ctx, id, from) {
			if errors.Is(err, store.ErrNotFound) {
				err = errDeleted
			} else if err == nil && e.Seq != next {
				err = fmt.Errorf("%w: thread %q has seq %d where %d is due", store.ErrDamaged, id, e.Seq, next)
			}
			next++
			if !yield(&e, err) || err != nil || next == end {
				return
			}
		}
		if _, err := s.Thread(ctx, id); errors.Is(err, store.ErrNotFound) {
			yield(nil, errDeleted)
			return
		}
		yield(nil, fmt.Errorf("%w: thread %q has no seq %d", errShort, id, next))
	}
}

// readForward encodes the start of a span, until it has budget bytes.
func readForward(ctx context.Context, s store.Store, id string, from, end int64, budget int) (lines []json.RawMessage, err error) {
	for e, err := range span(ctx, s, id, from, end) {
		if err != nil {
			return nil, err
		}
		line, err := encode(e)
		if err != nil {
			return nil, err
		}
		lines = append(lines, line)
		budget -= len(line)
		if budget <= 0 {
			break
		}
	}
	return lines, nil
}

// readBackward encodes as much of the end of a span as fits in budget bytes, and
// at least one envelope.
func readBackward(ctx context.Context, s store.Store, id string, from, end int64, budget int) (lines []json.RawMessage, err error) {
	for e, err := range span(ctx, s, id, from, end) {
		if err != nil {
			return nil, err
		}
		line, err := encode(e)
		if err != nil {
			return nil, err
		}
		lines = append(lines, line)
		budget -= len(line)
		for budget < 0 && len(lines) > 1 {
			budget += len(lines[0])
			lines[0] = nil
			lines = lines[1:]
		}
	}
	return lines, nil
}

func encode(e *envelope.Envelope) (json.RawMessage, error) {
	const names = 256 // what the members' names take beyond Size's allowance
	return e.AppendJSON(make([]byte, 0, e.Size()+names))
}
