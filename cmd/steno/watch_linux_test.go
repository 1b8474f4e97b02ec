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
	unwritten := map[*os.File][]byte{}
	grow := func(name, original string) {
		path := filepath.Join(home, name)
		check(t, os.MkdirAll(filepath.Dir(path), 0o700))
		file, err := os.Create(path)
		check(t, err)
		t.Cleanup(func() { _ = file.Close() })
		unwritten[file] = []byte(fileText(t, original))
	}
	for i, name := range []string{"0.177.3/multi-turn", "0.177.3/subagent", "0.147.0/multi-turn", "0.147.0/model-switch"} {
		grow(fmt.Sprintf("sessions/rollout-%d.jsonl", i), corpus.Get(t, name).RolloutPath)
	}
	for _, name := range []string{"2.1.358/resume", "2.1.358/side-title", "2.1.358/stream-cut", "2.0.77/growing-count"} {
		recording := corpus.GetClaude(t, name)
		session := filepath.Join("-home-user-proj", recording.Truth(t).Threads[0].ID+".jsonl")
		grow(filepath.Join(".claude", "projects", session), filepath.Join(recording.Projects, session))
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
	if status := succeed(t, "status", "--store", watched); !strings.Contains(status, "not running") {
		t.Errorf("after a kill, status says %s", status)
	}
	succeed(t, "import", "--store", watched, home) // which goes on from the places that watch saved
	succeed(t, "import", "--store", imported, home)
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
