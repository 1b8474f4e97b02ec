package sqlite

import (
	"database/sql"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/steno/steno/envelope"
	"github.com/steno/steno/store"
	"github.com/steno/steno/store/storetest"
)

// children are the programs that tests run as other processes, by name.
var children = map[string]func(args []string) error{}

func TestMain(m *testing.M) {
	if name := os.Getenv("STENO_TEST_CHILD"); name != "" {
		if err := children[name](os.Args[1:]); err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
		return
	}
	goleak.VerifyTestMain(m)
}

func TestConformance(t *testing.T) {
	storetest.Run(t, func(t *testing.T) func() (store.Store, error) {
		path := tempPath(t)
		return func() (store.Store, error) { return Open(t.Context(), path, nil) }
	})
}

func tempPath(t testing.TB) string { return filepath.Join(t.TempDir(), "steno.db") }

func must(t testing.TB, errs ...error) {
	t.Helper()
	for _, err := range errs {
		if err != nil {
			t.Fatal(err)
		}
	}
}

func says(t testing.TB, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Fatalf("got %v, want an error that says %q", err, want)
	}
}

func open(t testing.TB, path string) *Store {
	t.Helper()
	s, err := Open(t.Context(), path, nil)
	must(t, err)
	t.Cleanup(func() { must(t, s.Close()) })
	return s
}

// raw opens a database as another program would, and runs statements in it.
func raw(t testing.TB, path, statements string) *sql.DB {
	t.Helper()
	db, err := sql.Open("sqlite", dsn(path, ""))
	must(t, err)
	db.SetMaxOpenConns(1)
	t.Cleanup(func() { must(t, db.Close()) })
	_, err = db.Exec(statements)
	must(t, err)
	return db
}

// messages returns count envelopes of a thread, starting at seq from.
func messages(id string, from, count int) (envs []envelope.Envelope) {
	for seq := from; seq < from+count; seq++ {
		envs = append(envs, envelope.Envelope{
			ThreadID: id, Seq: int64(seq), Kind: envelope.UserMessage, TurnID: "turn", Key: fmt.Sprint("key-", seq),
			Text: strings.Repeat("Said in "+id+". ", 8), Time: time.Unix(1_800_000_000+int64(seq), 0).UTC(),
		})
	}
	return envs
}

func history(t testing.TB, s *Store, id string) (envs []envelope.Envelope) {
	t.Helper()
	for e, err := range s.History(t.Context(), id, 0) {
		must(t, err)
		envs = append(envs, e)
	}
	return envs
}

func writeFile(path string, content []byte) error { return os.WriteFile(path, content, 0o600) }
