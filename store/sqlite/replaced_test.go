//go:build unix

package sqlite

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/steno/steno/store"
)

func wantReplaced(t *testing.T, err error) {
	t.Helper()
	if !errors.Is(err, store.ErrReplaced) {
		t.Fatalf("got %v, want ErrReplaced", err)
	}
}

func wantLengths(t *testing.T, path string, want map[string]int) {
	t.Helper()
	s := open(t, path)
	must(t, s.Check(t.Context()))
	for id, n := range want {
		if got := len(history(t, s, id)); got != n {
			t.Errorf("%s has %d envelopes of thread %s, want %d", path, got, id, n)
		}
	}
}

func TestAStoreThatLosesItsNameStopsAndHarmsNoOther(t *testing.T) {
	for name, lose := range map[string]func(path, moved string) error{
		"deleted":        func(path, _ string) error { return os.Remove(path) },
		"folder deleted": func(path, _ string) error { return os.RemoveAll(filepath.Dir(path)) },
		"moved":          os.Rename,
	} {
		for _, order := range []string{"noticed first", "succeeded first", "never written again"} {
			t.Run(name+"/"+order, func(t *testing.T) {
				path, moved := tempPath(t), tempPath(t)
				old := open(t, path)
				must(t, old.Write(t.Context(), messages("old", 0, 3)))
				changes, err := old.Watch(t.Context())
				must(t, err, lose(path, moved))
				if order == "noticed first" {
					wantReplaced(t, old.Write(t.Context(), messages("old", 3, 1)))
				}
				next := open(t, path)
				must(t, next.Write(t.Context(), messages("new", 0, 2)))
				if order == "succeeded first" {
					wantReplaced(t, old.Write(t.Context(), messages("old", 3, 1)))
				}
				for _, err := range changes {
					wantReplaced(t, err)
				}
				must(t, old.Close(), next.Write(t.Context(), messages("new", 2, 2)))
				wantLengths(t, path, map[string]int{"old": 0, "new": 4})
				if name == "moved" {
					wantLengths(t, moved, map[string]int{"old": 3, "new": 0})
				}
			})
		}
	}
}

func TestAStorePutInAnothersPlaceGetsNoneOfItsLog(t *testing.T) {
	path, other := tempPath(t), tempPath(t)
	s := open(t, other)
	must(t, s.Write(t.Context(), messages("new", 0, 200)), s.Close())
	old := open(t, path)
	must(t, old.Write(t.Context(), messages("old", 0, 3)), os.Rename(other, path))
	wantReplaced(t, old.Write(t.Context(), messages("old", 3, 1)))
	wantLengths(t, path, map[string]int{"old": 0, "new": 200})
}

func TestAStoreTakesWritesAgainOnceThereIsRoom(t *testing.T) {
	path := tempPath(t)
	s := open(t, path)
	limit := func(pages string) {
		_, err := s.writer.conn.ExecContext(t.Context(), "PRAGMA max_page_count = "+pages)
		must(t, err)
	}
	limit("1")
	says(t, s.Write(t.Context(), messages("a", 0, 2000)), "the disk is full")
	limit("100000")
	must(t, s.Write(t.Context(), messages("a", 0, 2000)))
	wantLengths(t, path, map[string]int{"a": 2000})
}
