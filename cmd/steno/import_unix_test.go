//go:build unix

package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/steno/steno/internal/testkit/corpus"
	"github.com/steno/steno/internal/testkit/testenv"
	"github.com/steno/steno/report"
	"github.com/steno/steno/store"
	"github.com/steno/steno/store/sqlite"
)

func TestImportFollowsALinkAndOpensNoFIFO(t *testing.T) {
	home, elsewhere, where := t.TempDir(), t.TempDir(), newStorePath(t)
	year := filepath.Join(home, "sessions", "2026")
	copyRollout(t, "0.147.0/hello", filepath.Join(year, "01"), time.Now())
	copyRollout(t, "0.177.3/hello", filepath.Join(elsewhere, "03"), time.Now())
	check(t, os.Symlink(elsewhere, filepath.Join(year, "02")))
	check(t, os.Symlink(year, filepath.Join(elsewhere, "loop")))
	wantStatus(t, 0, "read 2 files of 2 threads", "import", "--store", where, home)

	fifo := filepath.Join(year, "rollout-fifo.jsonl")
	check(t, syscall.Mkfifo(fifo, 0o600))
	wantStatus(t, exitFailure, fifo+": not a regular file", "import", "--store", where, home)
}

func TestSIGTERMEndsAnImportThatWaitsForAFIFO(t *testing.T) {
	bin, fifo := testenv.Steno(t), filepath.Join(t.TempDir(), "fifo")
	check(t, syscall.Mkfifo(fifo, 0o600))
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, bin, "import", "--store", newStorePath(t), fifo)
	check(t, cmd.Start())
	silent, err := os.OpenFile(fifo, os.O_WRONLY, 0) // returns once the import has opened it
	check(t, err)
	defer silent.Close()
	check(t, cmd.Process.Signal(syscall.SIGTERM))
	if err := cmd.Wait(); cmd.ProcessState.ExitCode() != exitInterrupted {
		t.Errorf("got %v", err)
	}
}

// rolloutsOf returns the rollouts of the first n recordings that have one.
func rolloutsOf(t *testing.T, n int) (paths []string) {
	for _, r := range corpus.All(t) {
		if r.RolloutPath != "" && len(paths) < n {
			paths = append(paths, r.RolloutPath)
		}
	}
	return paths
}

func TestAnImportThatIsSuspendedHoldsNoLock(t *testing.T) {
	bin, where := testenv.Steno(t), newStorePath(t)
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	s, err := sqlite.Open(ctx, where, nil)
	check(t, err)
	defer s.Close()
	changes, err := s.Watch(ctx)
	check(t, err)
	// Its stdin stays open, so that the import outlasts the signals.
	cmd := exec.CommandContext(ctx, bin, append([]string{"import", "--store", where, "-"}, rolloutsOf(t, 150)...)...)
	cmd.Env = append(os.Environ(), "GOMAXPROCS=4")
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	_, err = cmd.StdinPipe()
	check(t, err)
	check(t, cmd.Start())
	defer func() {
		cancel()
		_ = cmd.Wait() // it is killed
	}()
	stops := 0
	for _, err := range changes {
		check(t, err)
		check(t, cmd.Process.Signal(syscall.SIGTSTP))
		var status syscall.WaitStatus
		_, err = syscall.Wait4(cmd.Process.Pid, &status, syscall.WUNTRACED, nil)
		check(t, err)
		check(t, s.Heartbeat(ctx, []string{"another"}))
		check(t, cmd.Process.Signal(syscall.SIGCONT))
		if stops++; stops == 20 {
			break
		}
	}
}

func TestConcurrentImportsCountEachEnvelopeOnce(t *testing.T) {
	t.Parallel()
	eachBackEnd(t, func(t *testing.T, fresh func() string) {
		where := fresh()
		var counted atomic.Int64
		var wg sync.WaitGroup
		args := append([]string{"import", "--store", where}, rolloutsOf(t, 10)...)
		for range 3 {
			wg.Go(func() {
				status, _, stderr := invoke(t, "", args...)
				_, summary, _ := strings.Cut(stderr, "; stored ")
				var n int64
				if _, err := fmt.Sscan(summary, &n); err != nil || status != 0 {
					t.Errorf("status %d: %s", status, stderr)
				}
				counted.Add(n)
			})
		}
		wg.Wait()
		check(t, new(storeFlag(where)).read(t.Context(), func(s store.Store) error {
			threads, err := report.Threads(t.Context(), s, store.Query{})
			var stored int64
			for _, thread := range threads {
				stored += thread.NextSeq
			}
			if stored == 0 || stored != counted.Load() {
				t.Errorf("the imports count %d envelopes, and the store has %d", counted.Load(), stored)
			}
			return err
		}))
	})
}
