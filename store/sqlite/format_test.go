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
	removed, err := s.Removed(t.Context(), "deleted")
	if must(t, err); removed.IsZero() {
		t.Error("the thread that was deleted in format 1 has no mark")
	}
	format1.Check(t, s)
	must(t, s.Check(t.Context()), s.Heartbeat(t.Context(), []string{"full"}))
	var version int
	must(t, raw(t, path, "").QueryRow(selectVersion).Scan(&version))
	if version != formatVersion {
		t.Errorf("the file has format %d", version)
	}
}

func TestReadsFormat1WithoutLeaveToWrite(t *testing.T) {
	path := tempPath(t)
	fixture, err := os.ReadFile("testdata/format1.db")
	must(t, err, os.WriteFile(path, fixture, 0o400))
	s := open(t, path)
	_, err = s.LeasedUntil(t.Context(), "full")
	if must(t, err); len(history(t, s, "full")) == 0 {
		t.Error("the thread is empty")
	}
}
