package steno

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/steno/steno/envelope"
)

// Tee returns a sink that writes each batch to first and then to each of the
// rest, stopping at an error. It flushes them all, and takes the position and the
// history from first, if that has them; so the rest get only what is new to first.
func Tee(first Sink, rest ...Sink) Sink {
	all := append(tee{first}, rest...)
	positioner, hasPosition := first.(Positioner)
	historian, hasHistory := first.(Historian)
	switch {
	case hasPosition && hasHistory:
		return &struct {
			tee
			Positioner
			Historian
		}{all, positioner, historian}
	case hasPosition:
		return &struct {
			tee
			Positioner
		}{all, positioner}
	case hasHistory:
		return &struct {
			tee
			Historian
		}{all, historian}
	}
	return all
}

type tee []Sink

func (t tee) Write(ctx context.Context, batch []envelope.Envelope) error {
	conflict := t[0].Write(ctx, batch)
	if conflict != nil {
		first, ok := t[0].(Historian)
		if !ok || !errors.Is(conflict, ErrConflict) {
			return conflict
		}
		// The recorder goes on, and does not write again what was taken before the conflict.
		var err error
		if batch, err = taken(ctx, first, batch); err != nil || len(batch) == 0 {
			return cmp.Or(err, conflict)
		}
	}
	for _, sink := range t[1:] {
		if err := sink.Write(ctx, batch); errors.Is(err, ErrConflict) {
			// Reading the first sink again cannot mend this one, so it is a fault.
			return errors.New("a later sink of a tee: " + err.Error())
		} else if err != nil {
			return err
		}
	}
	return conflict
}

// taken returns those canonical envelopes of batch that sink has, up to each
// thread's first that it has not.
func taken(ctx context.Context, sink Historian, batch []envelope.Envelope) ([]envelope.Envelope, error) {
	var all []envelope.Envelope
	for rest := slices.DeleteFunc(slices.Clone(batch), func(e envelope.Envelope) bool { return e.Ephemeral }); len(rest) > 0; {
		id, from := rest[0].ThreadID, rest[0].Seq
		ofThread := func(e envelope.Envelope) bool { return e.ThreadID == id }
		next := 0
		for stored, err := range sink.History(ctx, id, from) {
			if err != nil {
				return nil, fmt.Errorf("reading thread %s after a conflict: %w", id, err)
			}
			i := slices.IndexFunc(rest[next:], ofThread)
			if i < 0 || !sameJSON(&stored, &rest[next+i]) {
				break
			}
			all, next = append(all, rest[next+i]), next+i+1
		}
		rest = slices.DeleteFunc(rest, ofThread)
	}
	return all, nil
}

func sameJSON(a, b *envelope.Envelope) bool {
	x, errX := a.AppendJSON(nil)
	y, errY := b.AppendJSON(nil)
	return errX == nil && errY == nil && bytes.Equal(x, y)
}

func (t tee) Flush(ctx context.Context) error {
	var errs []error
	for _, sink := range t {
		errs = append(errs, flush(ctx, sink))
	}
	return errors.Join(errs...)
}

func flush(ctx context.Context, sink Sink) error {
	if f, ok := sink.(Flusher); ok {
		return f.Flush(ctx)
	}
	return nil
}
