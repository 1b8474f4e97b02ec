//go:build unix

package main

import (
	"bufio"
	"cmp"
	"math/rand/v2"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/steno/steno/internal/testkit/corpus"
	"github.com/steno/steno/internal/testkit/testenv"
)

// killAt runs a command and kills it a delay after it has printed so many lines.
// It returns the whole lines that it printed, and whether the kill came in time.
func killAt(t *testing.T, lines int, delay time.Duration, bin string, args ...string) (printed string, killed bool) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), bin, args...)
	stdout, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	var b strings.Builder
	for in, n := bufio.NewReader(stdout), 0; ; n++ {
		if n == lines {
			defer time.AfterFunc(delay, func() { _ = cmd.Process.Kill() }).Stop()
		}
		line, err := in.ReadString('\n')
		if err != nil {
			break
		}
		b.WriteString(line)
	}
	if err := cmd.Wait(); err != nil && cmd.ProcessState.Exited() {
		t.Fatal(err)
	}
	return b.String(), !cmd.ProcessState.Exited()
}

// An envelope is printed only once it is stored, so what was printed is what was
// acknowledged. STENO_KILLS sets the number of kills.
func TestAKilledReplayLosesAndRepeatsNothing(t *testing.T) {
	t.Parallel()
	kills, err := strconv.Atoi(cmp.Or(os.Getenv("STENO_KILLS"), "4"))
	if err != nil {
		t.Fatal(err)
	}
	bin, r := testenv.Steno(t), corpus.Get(t, "0.177.3/long-session")
	plain, id := succeed(t, replayArgs(r)...), r.Truth(t).Threads[0].ID
	random, midway := rand.New(rand.NewPCG(1, 2)), 0
	for done := 0; done < kills; {
		where := newStorePath(t)
		args := replayArgs(r, "--store", where)
		lines := random.IntN(strings.Count(plain, "\n"))
		if random.IntN(5) == 0 {
			lines = 0 // while the store is being made
		}
		acknowledged, killed := killAt(t, lines, time.Duration(random.Int64N(int64(25*time.Millisecond))), bin, args...)
		if !killed {
			continue
		}
		done++
		_, stored, stderr := invoke(t, "", "show", "--store", where, id)
		if !strings.HasPrefix(stored, acknowledged) || !strings.HasPrefix(plain, stored) {
			t.Fatalf("kill %d: the %d bytes stored are no prefix of the transcript, or lack some of the %d acknowledged: %s",
				done, len(stored), len(acknowledged), stderr)
		}
		if stored != "" && stored != plain {
			midway++
		}
		rest, _ := killAt(t, -1, 0, bin, args...)
		if stored+rest != plain {
			t.Fatalf("kill %d: the rerun printed %d bytes, and %d were missing", done, len(rest), len(plain)-len(stored))
		}
		if succeed(t, "show", "--store", where, id) != plain {
			t.Fatalf("kill %d: after the rerun, the store differs from the plain replay", done)
		}
	}
	t.Logf("%d kills, of which %d left a part of the thread", kills, midway)
}
