package steno

import (
	"context"
	"errors"
	"io"
	"sync"

	"github.com/steno/steno/envelope"
)

// SinkFunc makes a function a [Sink].
type SinkFunc func(ctx context.Context, batch []envelope.Envelope) error

// Write calls f.
func (f SinkFunc) Write(ctx context.Context, batch []envelope.Envelope) error { return f(ctx, batch) }

// JSONLines returns a sink that writes each envelope to w as a line of JSON. It
// hands w whole lines, holds nothing back, and can be shared by recorders. A write
// to w cannot be cancelled: if one hangs, the recorder stalls and leaves it behind.
func JSONLines(w io.Writer) Sink { return &jsonLines{w: w} }

type jsonLines struct {
	mu    sync.Mutex
	w     io.Writer
	lines []byte
}

func (s *jsonLines) Write(_ context.Context, batch []envelope.Envelope) (err error) {
	const chunk = 256 << 10
	s.mu.Lock()
	defer s.mu.Unlock()
	lines := s.lines[:0]
	for i := range batch {
		if lines, err = batch[i].AppendJSON(lines); err != nil {
			return err
		}
		if lines = append(lines, '\n'); len(lines) >= chunk || i == len(batch)-1 {
			if _, err = s.w.Write(lines); err != nil {
				return err
			}
			lines = lines[:0]
		}
	}
	if cap(lines) <= 4*chunk {
		s.lines = lines
	}
	return nil
}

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
	for i, sink := range t {
		err := sink.Write(ctx, batch)
		if i > 0 && errors.Is(err, ErrConflict) {
			// Reading the first sink again cannot mend this one, so it is a fault.
			return errors.New("a later sink of a tee: " + err.Error())
		} else if err != nil {
			return err
		}
	}
	return nil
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
