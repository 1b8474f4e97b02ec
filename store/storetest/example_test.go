package storetest_test

import (
	"path/filepath"
	"testing"

	"github.com/steno/steno/store"
	"github.com/steno/steno/store/sqlite"
	"github.com/steno/steno/store/storetest"
)

func ExampleRun() {
	// The body of a back end's TestConformance.
	_ = func(t *testing.T) {
		storetest.Run(t, func(t *testing.T) func() (store.Store, error) {
			path := filepath.Join(t.TempDir(), "steno.db")
			return func() (store.Store, error) { return sqlite.Open(t.Context(), path, nil) }
		})
	}
}
