package main

import (
	"cmp"
	"context"
	"time"

	"github.com/steno/steno"
	"github.com/steno/steno/envelope"
	"github.com/steno/steno/store"
)

// storeStall is how long a store may keep a command waiting.
const storeStall = 30 * time.Second

// keep makes the output store each batch, and then print what was new. The
// recorder's own stall timeout must be off, since it cannot tell the two apart.
//
// An error from printing does not cut the stored transcript short. It is told to
// onPrintError, ends the printing, and is returned by finish.
func (o *output) keep(s store.Store, onPrintError func()) {
	if o.text != nil {
		o.text.Follow(s.History)
	}
	var failed error
	printer, finish := o.sink, o.finish
	o.sink = steno.Tee(s, steno.SinkFunc(func(ctx context.Context, batch []envelope.Envelope) error {
		if failed == nil {
			if failed = printer.Write(ctx, batch); failed != nil {
				onPrintError()
			}
		}
		return nil
	}))
	o.finish = func() error { return cmp.Or(failed, finish()) }
}
