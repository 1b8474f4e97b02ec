package report

import (
	"context"
	"runtime"
	"slices"
	"sync"

	"github.com/steno/steno/store"
)

// readAll runs read for each of threads on all cores, since decoding is most of the
// work. It gives use the results in the order of threads, and stops at an error.
func readAll[T any](ctx context.Context, s store.Store, threads []store.Thread,
	read func(context.Context, store.Store, store.Thread) (T, error), use func(T) error,
) error {
	for some := range slices.Chunk(threads, 4*runtime.GOMAXPROCS(0)) {
		results, errs := make([]T, len(some)), make([]error, len(some))
		var wg sync.WaitGroup
		for i, t := range some {
			wg.Go(func() { results[i], errs[i] = read(ctx, s, t) })
		}
		wg.Wait()
		for i, err := range errs {
			if err == nil {
				err = use(results[i])
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}
