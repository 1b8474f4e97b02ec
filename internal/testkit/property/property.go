// Package property runs the project's property tests from a fixed seed, so that
// a run can be repeated. Give -rapid.seed and -rapid.checks to explore further.
package property

import (
	"flag"
	"sync"
	"testing"

	"pgregory.net/rapid"
)

var configure = sync.OnceValue(func() error {
	if flag.Lookup("rapid.seed").Value.String() != "0" {
		return nil
	}
	if err := flag.Set("rapid.nofailfile", "true"); err != nil {
		return err
	}
	return flag.Set("rapid.seed", "1")
})

// Check is [rapid.Check] with a fixed seed.
func Check(t *testing.T, holds func(*rapid.T)) {
	t.Helper()
	if err := configure(); err != nil {
		t.Fatal(err)
	}
	rapid.Check(t, holds)
}
