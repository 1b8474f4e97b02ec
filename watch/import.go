package watch

import (
	"cmp"
	"context"
	"fmt"

	"github.com/steno/steno/store"
)

// Import stores what s lacks of the sessions in sources. It reads a file only from where
// it last left off. A turn without an end stays open until its file has been untouched
// for an hour.
//
// The error is that of ctx or of the store. A bad source is counted in the summary.
func Import(ctx context.Context, s store.Store, sources []Source, opts *Options) (Summary, error) {
	in, err := newIntake(ctx, s, opts)
	if err != nil {
		return Summary{}, err
	}
	stopped := in.readAll(ctx, distinct(sources))
	err = cmp.Or(in.close(context.WithoutCancel(ctx)), stopped, ctx.Err())

	summary := in.summary
	summary.Threads = len(in.threads)
	summary.Removed = in.rec.Stats().Removed + len(in.passedOver)
	if _, met := in.threads[opts.Restore]; err == nil && opts.Restore != "" && !met {
		err = fmt.Errorf("no file holds the thread %q to restore (give its whole id)", opts.Restore)
	}
	return summary, err
}
