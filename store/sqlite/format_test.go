package sqlite

import (
	"os"
	"testing"

	"github.com/steno/steno/store/internal/format1"
)

func TestOpensFormat1(t *testing.T) {
	path := tempPath(t)
	fixture, err := os.ReadFile("testdata/format1.db")
	must(t, err, os.WriteFile(path, fixture, 0o600))
	s := open(t, path)
	format1.Check(t, s)
	must(t, s.Check(t.Context()))
}
