//go:build unix

package sqlite

import (
	"context"
	"fmt"
	"os"
	"strconv"
	"syscall"
	"testing"

	"github.com/steno/steno/store"
	"github.com/steno/steno/store/internal/format1"
)

func init() {
	children["killed upgrade"] = func(args []string) error {
		_, err := Open(context.Background(), args[0], &Options{OnUpgrade: func(done, _ int) {
			if strconv.Itoa(done) == args[1] {
				_ = syscall.Kill(os.Getpid(), syscall.SIGKILL)
				select {}
			}
		}})
		return err
	}
	// This one prints how many envelopes it can read without room to finish.
	children["cramped upgrade"] = func(args []string) error {
		limit, _ := strconv.ParseUint(args[1], 10, 64)
		if err := syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: limit, Max: limit}); err != nil {
			return err
		}
		s, err := Open(context.Background(), args[0], nil)
		if err != nil {
			return err
		}
		count := 0
		for t, err := range s.List(context.Background(), store.Query{}) {
			if err != nil {
				return err
			}
			for _, err := range s.History(context.Background(), t.ID, 0) {
				if err != nil {
					return err
				}
				count++
			}
		}
		fmt.Print(count)
		return nil
	}
}

func fixturePath(t *testing.T) string {
	t.Helper()
	path := tempPath(t)
	fixture, err := os.ReadFile("testdata/format1.db")
	must(t, err, writeFile(path, fixture))
	return path
}

// finishUpgrade fails the test unless an upgrade has work left, and ends with all sealed.
func finishUpgrade(t *testing.T, path string) {
	t.Helper()
	var done, total int
	s, err := Open(t.Context(), path, &Options{OnUpgrade: func(d, of int) { done, total = d, of }})
	must(t, err)
	var left int
	must(t, s.db.QueryRow(`SELECT (SELECT count(*) FROM envelopes) + (`+selectUpgrading+`)`).Scan(&left))
	if done == 0 || done != total || left != 0 {
		t.Errorf("upgraded %d of %d threads, and %d rows are left", done, total, left)
	}
	format1.Check(t, s)
	must(t, s.Close())
}

func TestAnUpgradeSurvivesAKill(t *testing.T) {
	path := fixturePath(t)
	for _, after := range []string{"1", "2", "5"} {
		says(t, child(t, "killed upgrade", path, after).Run(), "killed")
	}
	finishUpgrade(t, path)
}

func TestAnUpgradeSurvivesAFullDisk(t *testing.T) {
	var envelopes int
	must(t, raw(t, fixturePath(t), "").QueryRow(`SELECT count(*) FROM envelopes`).Scan(&envelopes))
	for _, kib := range []int{32, 100, 200} {
		path := fixturePath(t)
		cmd := child(t, "cramped upgrade", path, fmt.Sprint(kib<<10))
		if out, err := cmd.Output(); err != nil || string(out) != fmt.Sprint(envelopes) {
			t.Errorf("with %d KiB it read %s of %d envelopes: %v: %s", kib, out, envelopes, err, cmd.Stderr)
		}
		finishUpgrade(t, path)
	}
}
