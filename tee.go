package steno

import (
	"context"
	"errors"

	"github.com/steno/steno/envelope"
)

// Tee returns a sink that writes each batch to first and then to each of the
// rest, stopping at an error. It flushes them all, and leaves every question about
// what is stored to first; so the rest get only what is new to first. Given to [New],
// it also passes on to the rest what another process adds to a thread meanwhile.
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

func (t tee) sinks() tee { return t }

func (t tee) Write(ctx context.Context, batch []envelope.Envelope) error {
	if err := t[0].Write(ctx, batch); err != nil {
		return err
	}
	return t.writeRest(ctx, batch)
}

func (t tee) writeRest(ctx context.Context, batch []envelope.Envelope) error {
	for _, sink := range t[1:] {
		err := sink.Write(ctx, batch)
		if errors.Is(err, ErrConflict) || errors.Is(err, ErrDamaged) {
			// Reading the first sink again cannot mend this one, so it is a fault.
			return errors.New("a later sink of a tee: " + err.Error())
		}
		if err != nil {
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

// flatten returns sink as a tee whose first sink is no tee.
func flatten(sink Sink) tee {
	if t, ok := sink.(interface{ sinks() tee }); ok {
		return append(flatten(t.sinks()[0]), t.sinks()[1:]...)
	}
	return tee{sink}
}
