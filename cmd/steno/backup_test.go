package main

import (
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/steno/steno/internal/testkit/corpus"
	"github.com/steno/steno/store/sqlite"
)

func TestABackupBesideAWriterIsWhole(t *testing.T) {
	where, copied := newStorePath(t), filepath.Join(t.TempDir(), "it's a copy?.db")
	// While a store is open, as under a proxy, what is written stays in its log.
	held, err := sqlite.Open(t.Context(), where, nil)
	check(t, err)
	defer held.Close()
	transcript := succeed(t, replayArgs(corpus.Get(t, "0.177.3/multi-turn"), "--store", where)...)

	succeed(t, "backup", "--store", where, copied)
	if info, err := os.Stat(copied); err != nil || runtime.GOOS != "windows" && info.Mode().Perm() != 0o600 {
		t.Errorf("the copy is %v: %v", info, err)
	}
	wantStored(t, copied, transcript)
	succeed(t, "verify", "--store", copied)
	for _, taken := range []string{copied, where} {
		wantStatus(t, exitFailure, "already exists", "backup", "--store", where, taken)
	}
	wantStatus(t, exitFailure, "nowhere", "backup", "--store", where, filepath.Join(t.TempDir(), "nowhere", "copy.db"))
}
