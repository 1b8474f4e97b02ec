package main

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/steno/steno/envelope"
	"github.com/steno/steno/feed"
	"github.com/steno/steno/internal/testkit/corpus"
	"github.com/steno/steno/internal/testkit/testenv"
	st "github.com/steno/steno/stenotest"
	"github.com/steno/steno/store"
)

// firstThread waits for a feed to list a thread.
func firstThread(t *testing.T, r *servingRun, client *feed.Client) string {
	for r.ctx.Err() == nil {
		for thread, err := range client.Threads(r.ctx) {
			check(t, err)
			return thread.ID
		}
		<-time.After(20 * time.Millisecond)
	}
	t.Fatal("no thread came")
	return ""
}

func TestWatchShowsASessionOfCodexExecAsItHappens(t *testing.T) {
	t.Parallel()
	testenv.EachCodex(t, func(t *testing.T, _, bin string) {
		hold := st.NewHold()
		codex := st.NewCodex(t, bin, st.Script(
			st.Reply{st.Run("echo first"), st.Bill{Input: 100, Output: 1}},
			st.Reply{hold, st.Say("Done."), st.Bill{Input: 200, Output: 2}},
		))
		where := newStorePath(t)
		watching := startServing(t, codex.Env, "watch", "--store", where, "--serve", "0", "--label", "host=here")
		session := exec.Command(codex.Binary, "exec", "--skip-git-repo-check", "Look around.")
		session.Env, session.Dir = codex.Env, codex.Workspace
		testenv.Spawn(t, session)

		client := &feed.Client{URL: watching.base, Token: watching.token}
		for e, err := range client.Follow(watching.ctx, firstThread(t, watching, client), 0) {
			check(t, err)
			if strings.Contains(e.ToolResult, "first") { // the turn is still running
				hold.Release()
			}
			if e.Kind == envelope.TurnEnded {
				break
			}
		}
		if status := succeed(t, "status", "--store", where); !strings.Contains(status, "running, as process") {
			t.Errorf("status says:\n%s", status)
		}
		watching.stop(os.Interrupt)
		if bill := succeed(t, "usage", "--store", where, "--label", "host=here", "--csv"); !strings.Contains(bill, "gpt-5.5,300,0,0,3,") {
			t.Errorf("the bill is %s", bill)
		}
	})
}

// factsOf returns each thread's envelopes without their numbers, which depend on how the
// reading was cut.
func factsOf(t *testing.T, where string) map[string][]string {
	facts := map[string][]string{}
	for id, transcript := range transcriptsOf(t, where) {
		facts[id] = slices.Sorted(strings.Lines(regexp.MustCompile(`"seq":\d+`).ReplaceAllString(transcript, "")))
	}
	return facts
}

func TestFiftyKillsOfWatchLoseAndDoubleNothing(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes many seconds")
	}
	t.Parallel()
	const kills = 50
	home, watched, imported := t.TempDir(), newStorePath(t), newStorePath(t)
	folder := filepath.Join(home, "sessions")
	check(t, os.Mkdir(folder, 0o700))
	unwritten := map[*os.File][]byte{}
	for i, name := range []string{"0.177.3/multi-turn", "0.177.3/subagent", "0.147.0/multi-turn", "0.147.0/model-switch"} {
		file, err := os.Create(filepath.Join(folder, fmt.Sprintf("rollout-%d.jsonl", i)))
		check(t, err)
		defer file.Close()
		unwritten[file] = []byte(fileText(t, corpus.Get(t, name).RolloutPath))
	}
	random := rand.New(rand.NewPCG(1, 2))
	for round := range kills {
		watch := exec.Command(testenv.Steno(t), "watch", "--store", watched)
		watch.Env = []string{"HOME=" + home, "CODEX_HOME=" + home}
		_, kill := testenv.Spawn(t, watch)
		life := time.Duration(random.IntN(200)) * time.Millisecond
		if round%10 == 5 {
			life = 3 * time.Second // long enough to save its places
		}
		<-time.After(life / 2)
		for file, rest := range unwritten {
			n := len(rest) / (kills - round) // at any byte, also within a line
			_, err := file.Write(rest[:n])
			check(t, err)
			unwritten[file] = rest[n:]
		}
		<-time.After(life / 2)
		kill()
	}
	succeed(t, "import", "--store", watched, folder) // which goes on from the places that watch saved
	succeed(t, "import", "--store", imported, folder)
	if diff := cmp.Diff(factsOf(t, imported), factsOf(t, watched)); diff != "" {
		t.Errorf("(-imported at once +watched):\n%s", diff)
	}
	succeed(t, "verify", "--store", watched)
}

// BenchmarkWatch measures a minute at rest over 10,000 files, and then how soon a new
// session is in the store.
func BenchmarkWatch(b *testing.B) {
	const files = 10_000
	home, where := b.TempDir(), storeFlag(newStorePath(b))
	recording := corpus.Get(b, "0.177.3/hello")
	original, _ := os.ReadFile(recording.RolloutPath)
	write := func(n int, written time.Time) (id string) {
		id = fmt.Sprintf("01a00000-0000-7000-8000-%012d", n)
		path := filepath.Join(home, "sessions", written.Format("2006/01/02"), "rollout-"+written.Format("2006-01-02T15-04-05-")+id+".jsonl")
		_ = os.MkdirAll(filepath.Dir(path), 0o700)
		if err := os.WriteFile(path, bytes.ReplaceAll(original, []byte(recording.Truth(b).Threads[0].ID), []byte(id)), 0o600); err != nil {
			b.Fatal(err)
		}
		_ = os.Chtimes(path, written, written)
		return id
	}
	for n := range files {
		write(n, time.Now().Add(-time.Duration(n+2)*time.Hour))
	}
	s, err := where.create(b.Context())
	if err != nil {
		b.Fatal(err)
	}
	defer s.Close()
	awaitEnd := func(id string) {
		for e, err := range store.Follow(b.Context(), s, id, 0) {
			if err != nil || e.Kind == envelope.TurnEnded {
				return
			}
		}
	}
	watch := exec.Command(testenv.Steno(b), "watch", "--store", string(where))
	watch.Env = []string{"HOME=" + home, "CODEX_HOME=" + home}
	_, kill := testenv.Spawn(b, watch)
	defer kill()
	awaitEnd(write(files, time.Now()))
	<-time.After(10 * time.Second)

	field := func(file string, n int) float64 {
		data, _ := os.ReadFile(fmt.Sprint("/proc/", watch.Process.Pid, "/", file))
		value, _ := strconv.ParseFloat(strings.Fields(string(data))[n], 64)
		return value
	}
	ticks := func() float64 { return field("stat", 13) + field("stat", 14) } // hundredths of a second
	before := ticks()
	<-time.After(time.Minute)
	b.ReportMetric((ticks()-before)/60, "%-of-a-core")
	b.ReportMetric(field("statm", 1)*float64(os.Getpagesize())/(1<<20), "MiB-resident")
	var slowest time.Duration
	for n := range 20 {
		began := time.Now()
		awaitEnd(write(files+1+n, began))
		slowest = max(slowest, time.Since(began))
	}
	b.ReportMetric(slowest.Seconds(), "s-to-store-at-most")
}
