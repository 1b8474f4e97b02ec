package sqlite

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/steno/steno/envelope"
	"github.com/steno/steno/internal/testkit/testenv"
	"github.com/steno/steno/store"
)

func files(t *testing.T, dir string) map[string][]byte {
	t.Helper()
	entries, err := os.ReadDir(dir)
	must(t, err)
	all := map[string][]byte{}
	for _, entry := range entries {
		all[entry.Name()], err = os.ReadFile(filepath.Join(dir, entry.Name()))
		must(t, err)
	}
	return all
}

func TestAnotherFileIsLeftAsItIs(t *testing.T) {
	for name, c := range map[string]struct {
		create func(path string)
		want   error
	}{
		"text":     {func(path string) { must(t, os.WriteFile(path, bytes.Repeat([]byte("Notes.\n"), 999), 0o644)) }, errForeign},
		"one byte": {func(path string) { must(t, os.WriteFile(path, []byte("\n"), 0o644)) }, errForeign},
		"database": {func(path string) { must(t, raw(t, path, "PRAGMA user_version = 1; CREATE TABLE t (x)").Close()) }, errForeign},
		"database whose program crashed": {func(path string) {
			live := tempPath(t)
			raw(t, live, "PRAGMA journal_mode = wal; CREATE TABLE t (x)")
			must(t, os.CopyFS(filepath.Dir(path), os.DirFS(filepath.Dir(live))))
		}, errForeign},
		"newer store": {func(path string) {
			must(t, open(t, path).Close(), raw(t, path, "PRAGMA user_version = 3; DROP TABLE threads").Close())
		}, store.ErrNewerFormat},
	} {
		path := tempPath(t)
		c.create(path)
		before := files(t, filepath.Dir(path))
		_, err := Open(t.Context(), path, nil)
		says(t, err, path+": "+c.want.Error())
		if errors.Is(err, store.ErrNewerFormat) != errors.Is(c.want, store.ErrNewerFormat) || !cmp.Equal(before, files(t, filepath.Dir(path))) {
			t.Errorf("%s: the files changed, or the error is wrong: %v", name, err)
		}
	}
	_, err := Open(t.Context(), t.TempDir(), nil)
	says(t, err, "it is a folder")
}

func TestAnUpgradeStopsAnOpenWriter(t *testing.T) {
	path := tempPath(t)
	s := open(t, path)
	raw(t, path, "PRAGMA user_version = 3")
	if err := s.Write(t.Context(), messages("a", 0, 1)); !errors.Is(err, store.ErrNewerFormat) {
		t.Errorf("got %v", err)
	}
}

func TestMustExistCreatesNothing(t *testing.T) {
	dir := t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, "empty"), nil, 0o600))
	for _, name := range []string{"steno.db", "folder/steno.db", "empty"} {
		if _, err := Open(t.Context(), filepath.Join(dir, name), &Options{MustExist: true}); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("%s: got %v", name, err)
		}
	}
	if got := files(t, dir); len(got) != 1 || len(got["empty"]) != 0 {
		t.Errorf("the folder has changed: %d files", len(got))
	}
	open(t, filepath.Join(dir, "empty"))
	s, err := Open(t.Context(), filepath.Join(dir, "empty"), &Options{MustExist: true})
	must(t, err)
	must(t, s.Close())
}

func TestWritesAreLoggedAndSynced(t *testing.T) {
	s := open(t, tempPath(t))
	for pragma, want := range map[string]string{"journal_mode": "wal", "synchronous": "2", "fullfsync": "1"} {
		var got string
		must(t, s.writer.conn.QueryRowContext(t.Context(), "PRAGMA "+pragma).Scan(&got))
		if got != want {
			t.Errorf("%s is %s, want %s", pragma, got, want)
		}
	}
}

func TestALockHoldsUpAWriteUntilItsContextEnds(t *testing.T) {
	path := tempPath(t)
	must(t, open(t, path).Write(t.Context(), messages("a", 0, 1)))
	other := raw(t, path, "BEGIN IMMEDIATE")
	s := open(t, path)
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if err := s.Write(ctx, messages("a", 1, 1)); !errors.Is(err, context.DeadlineExceeded) || len(history(t, s, "a")) != 1 {
		t.Fatalf("got %v", err)
	}
	written := make(chan error)
	go func() { written <- s.Write(t.Context(), messages("a", 1, 1)) }()
	_, err := other.Exec("COMMIT")
	must(t, err, <-written)
}

func TestDeletedContentLeavesTheFiles(t *testing.T) {
	testenv.Slow(t)
	path := tempPath(t)
	s := open(t, path)
	const threads = 60
	secret := func(i int) string { return fmt.Sprintf("secret%03d ", i) }
	for seq := range 8 {
		var batch []envelope.Envelope
		for i := range threads {
			e := messages(fmt.Sprint(i), seq, 1)[0]
			e.Text = string(bytes.Repeat([]byte(secret(i)), 1+(i*7+seq*13)%40+seq/7*900))
			batch = append(batch, e)
		}
		must(t, s.Write(t.Context(), batch))
	}
	for n := range threads {
		i := n * 7 % threads
		stored := func() bool {
			all := files(t, filepath.Dir(path))
			return bytes.Contains(all["steno.db"], []byte(secret(i))) || bytes.Contains(all["steno.db-wal"], []byte(secret(i)))
		}
		before := stored()
		must(t, s.Delete(t.Context(), fmt.Sprint(i)))
		if !before || stored() {
			t.Errorf("thread %d is in the files: %v before Delete, %v after", i, before, stored())
		}
	}
}

func TestADeleteThatLeavesCopiesSaysSoAndCanBeCompleted(t *testing.T) {
	testenv.Slow(t)
	path := tempPath(t)
	s := open(t, path)
	must(t, s.Write(t.Context(), messages("a", 0, 3)))
	reader := raw(t, path, "BEGIN; SELECT count(*) FROM envelopes")
	ctx, cancel := context.WithTimeout(t.Context(), time.Second)
	defer cancel()
	says(t, s.Delete(ctx, "a"), "copies of it may stay")
	_, err := reader.Exec("ROLLBACK")
	must(t, err)
	says(t, s.Delete(t.Context(), "a"), "no such thread")
	for name, content := range files(t, filepath.Dir(path)) {
		if bytes.Contains(content, []byte("Said in a.")) {
			t.Errorf("%s still has the thread", name)
		}
	}
}

func TestDefaultPath(t *testing.T) {
	home, data := t.TempDir(), t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv("USERPROFILE", home)
	for _, c := range []struct{ goos, variable, value, want string }{
		{"linux", "XDG_DATA_HOME", data, data},
		{"linux", "XDG_DATA_HOME", "relative", home + "/.local/share"},
		{"darwin", "XDG_DATA_HOME", data, home + "/Library/Application Support"},
		{"windows", "LocalAppData", data, data},
		{"windows", "LocalAppData", "", home + "/AppData/Local"},
	} {
		t.Setenv(c.variable, c.value)
		if got, err := defaultPath(c.goos); err != nil || got != filepath.Join(c.want, "steno", "steno.db") {
			t.Errorf("%+v: got %s, %v", c, got, err)
		}
	}
}
