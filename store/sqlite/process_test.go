//go:build unix

package sqlite

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/steno/steno/internal/testkit/testenv"
)

const step = 5 // envelopes in a child's batch

func init() {
	children["write"] = func(args []string) error {
		count, _ := strconv.Atoi(args[2])
		return writeThread(args[0], args[1], count)
	}
	children["limited"] = func(args []string) error {
		if err := syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 300 << 10, Max: 300 << 10}); err != nil {
			return err
		}
		return writeThread(args[0], "a", 5000)
	}
	children["unprivileged"] = func(args []string) error {
		if os.Getuid() == 0 { // root ignores permissions
			if err := syscall.Setuid(65534); err != nil {
				return err
			}
		}
		return writeThread(args[0], "a", 2*step)
	}
}

// writeThread waits for its input to end, writes a thread from seq 0, and prints
// its length after each batch.
func writeThread(path, id string, count int) error {
	_, _ = io.Copy(io.Discard, os.Stdin)
	s, err := Open(context.Background(), path, nil)
	if err != nil {
		return err
	}
	for seq := 0; seq < count && err == nil; seq += step {
		if err = s.Write(context.Background(), messages(id, seq, step)); err == nil {
			fmt.Println(seq + step)
		}
	}
	return errors.Join(err, s.Close())
}

func child(t *testing.T, name string, args ...string) *exec.Cmd {
	testenv.Slow(t)
	cmd := exec.CommandContext(t.Context(), os.Args[0], args...)
	cmd.Env = append(os.Environ(), "STENO_TEST_CHILD="+name, "GORACE=atexit_sleep_ms=0")
	cmd.Stderr = new(strings.Builder)
	return cmd
}

// intact returns the length of a child's thread, which must be whole batches.
func intact(t *testing.T, s *Store, id string) int {
	t.Helper()
	got := history(t, s, id)
	if diff := cmp.Diff(messages(id, 0, len(got)/step*step), got); diff != "" {
		t.Fatal(diff)
	}
	var verdict string
	if must(t, s.db.QueryRow("PRAGMA integrity_check").Scan(&verdict)); verdict != "ok" {
		t.Fatal(verdict)
	}
	return len(got)
}

func TestProcessesCreateAndWriteAtOnce(t *testing.T) {
	for range 3 {
		path := filepath.Join(t.TempDir(), "new", "steno.db")
		wait, start, err := os.Pipe()
		must(t, err)
		var cmds []*exec.Cmd
		for i := range 6 {
			cmds = append(cmds, child(t, "write", path, fmt.Sprint(i), "50"))
			cmds[i].Stdin = wait
			must(t, cmds[i].Start())
		}
		must(t, wait.Close(), start.Close())
		for _, cmd := range cmds {
			if err := cmd.Wait(); err != nil {
				t.Error(err, cmd.Stderr)
			}
		}
		s := open(t, path)
		for i := range cmds {
			if got := intact(t, s, fmt.Sprint(i)); got != 50 {
				t.Errorf("thread %d has %d envelopes", i, got)
			}
		}
	}
}

func TestWatchSeesAnotherProcess(t *testing.T) {
	path := tempPath(t)
	changes, err := open(t, path).Watch(t.Context())
	must(t, err, child(t, "write", path, "a", "20").Run())
	for thread, err := range changes {
		if must(t, err); thread.NextSeq == 20 {
			break
		}
	}
}

func TestAKillLosesNothingAcknowledged(t *testing.T) {
	path, random, stored := tempPath(t), rand.New(rand.NewPCG(1, 2)), 0
	for range 8 {
		cmd := child(t, "write", path, "a", "1000000")
		out, err := cmd.StdoutPipe()
		must(t, err, cmd.Start())
		acknowledged, killAt := 0, stored+step*(1+random.IntN(5))
		for lines := bufio.NewScanner(out); lines.Scan(); {
			if acknowledged += step; acknowledged == killAt {
				must(t, cmd.Process.Kill())
			}
		}
		says(t, cmd.Wait(), "killed")
		s := open(t, path)
		if stored = intact(t, s, "a"); stored < acknowledged {
			t.Fatalf("%d envelopes are left of %d", stored, acknowledged)
		}
		must(t, s.Close())
	}
}

func TestAFullDiskDamagesNothing(t *testing.T) {
	path := tempPath(t)
	cmd := child(t, "limited", path)
	out, err := cmd.Output()
	says(t, fmt.Errorf("%w: %s", err, cmd.Stderr), "is full")
	s := open(t, path)
	if got, want := intact(t, s, "a"), step*strings.Count(string(out), "\n"); got != want || want == 0 {
		t.Fatalf("%d envelopes are stored, and %d were acknowledged", got, want)
	}

	// SQLite reports this limit as it does a disk with no room.
	_, err = s.writer.conn.ExecContext(t.Context(), "PRAGMA max_page_count = 1")
	must(t, err)
	says(t, s.Write(t.Context(), messages("b", 0, 50)), "the disk is full")
	_, err = s.writer.conn.ExecContext(t.Context(), "PRAGMA max_page_count = 100000")
	must(t, err, s.Write(t.Context(), messages("b", 0, 50)))
	intact(t, s, "b")
}

func TestAReadOnlyFolder(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "steno.db")
	s := open(t, path)
	must(t, s.Write(t.Context(), messages("a", 0, step)), s.Close(), os.Chmod(path, 0o666), os.Chmod(dir, 0o555))
	t.Cleanup(func() { must(t, os.Chmod(dir, 0o700)) })
	before := files(t, dir)
	must(t, os.Chmod(filepath.Dir(dir), 0o755))
	for name, want := range map[string]string{
		"steno.db": "its folder is read-only", "new.db": "cannot create it", "new/steno.db": "cannot create its folder",
	} {
		cmd := child(t, "unprivileged", filepath.Join(dir, name))
		says(t, fmt.Errorf("%w: %s", cmd.Run(), cmd.Stderr), want)
	}
	if !cmp.Equal(before, files(t, dir)) {
		t.Error("the folder has changed")
	}
}

func TestAnyPathWillDoAndIsPrivate(t *testing.T) {
	defer syscall.Umask(syscall.Umask(0))
	for _, name := range []string{"a b", "a?mode=ro", "a#b", "100%", "%41", ":memory:", "file:a", "世界"} {
		t.Chdir(t.TempDir())
		path := filepath.Join(name, name)
		must(t, open(t, path).Write(t.Context(), messages("a", 0, 1)))
		for file, want := range map[string]fs.FileMode{name: 0o700, path: 0o600, path + "-wal": 0o600, path + "-shm": 0o600} {
			info, err := os.Stat(file)
			if must(t, err); info.Mode().Perm() != want {
				t.Errorf("%s has mode %v", file, info.Mode())
			}
		}
	}
}
