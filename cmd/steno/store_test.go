package main

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/steno/steno/internal/testkit/corpus"
	"github.com/steno/steno/internal/testkit/testenv"
	"github.com/steno/steno/report"
	"github.com/steno/steno/usage"
)

// succeed runs a command line that must not fail, and returns its stdout.
func succeed(t *testing.T, args ...string) string {
	t.Helper()
	status, stdout, stderr := invoke(t, "", args...)
	if status != 0 {
		t.Fatalf("%q: status %d: %s%s", args, status, stdout, stderr)
	}
	return stdout
}

func succeedJSON[T any](t *testing.T, args ...string) (value T) {
	t.Helper()
	if err := json.Unmarshal([]byte(succeed(t, append(args, "--json")...)), &value); err != nil {
		t.Fatal(err)
	}
	return value
}

func replayArgs(r corpus.Recording, more ...string) []string {
	if r.ClientPath != "" {
		more = append(more, "--client", r.ClientPath)
	}
	return append([]string{"replay", r.StreamPath}, more...)
}

func newStorePath(t testing.TB) string { return filepath.Join(t.TempDir(), "steno.db") }

// wantStored checks that a store holds the threads of a transcript, byte for byte, and no others.
func wantStored(t *testing.T, where, jsonl string) {
	t.Helper()
	threads := map[string][]string{}
	for line := range strings.Lines(jsonl) {
		var e struct {
			ID string `json:"thread_id"`
		}
		if err := json.Unmarshal([]byte(line), &e); err != nil {
			t.Fatal(err)
		}
		threads[e.ID] = append(threads[e.ID], line)
	}
	got := map[string][]string{}
	for _, tree := range succeedJSON[listing](t, "list", "--store", where).Threads {
		for _, th := range tree.Walk() {
			got[th.ID] = slices.Collect(strings.Lines(succeed(t, "show", "--store", where, "--format=jsonl", th.ID)))
		}
	}
	if !maps.EqualFunc(threads, got, slices.Equal) {
		t.Fatalf("the store (-want +got):\n%.4000s", cmp.Diff(threads, got))
	}
}

// eachBackEnd gives test a way to name a store that does not exist yet.
func eachBackEnd(t *testing.T, test func(t *testing.T, fresh func() string)) {
	t.Run("sqlite", func(t *testing.T) {
		t.Parallel()
		test(t, func() string { return newStorePath(t) })
	})
	t.Run("jetstream", func(t *testing.T) {
		t.Parallel()
		server, streams := testenv.NATS(t), 0
		test(t, func() string {
			streams++
			return fmt.Sprintf("%s?stream=S%d", server.URL, streams)
		})
	})
}

func raced() bool {
	info, ok := debug.ReadBuildInfo()
	return ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}

// With -race it takes a sample, unless STENO_WHOLE_CORPUS is set.
func TestAStoredReplayEqualsThePlainOne(t *testing.T) {
	t.Parallel()
	eachBackEnd(t, func(t *testing.T, fresh func() string) {
		sample := raced() && os.Getenv("STENO_WHOLE_CORPUS") == ""
		for i, r := range corpus.All(t) {
			if sample && i%20 != 0 {
				continue
			}
			where := fresh()
			t.Run(r.Name, func(t *testing.T) {
				plain := succeed(t, replayArgs(r)...)
				if printed := succeed(t, replayArgs(r, "--store", where)...); printed != plain {
					t.Errorf("printed (-plain +storing):\n%.4000s", cmp.Diff(plain, printed))
				}
				wantStored(t, where, plain)
			})
		}
	})
}

func TestAResumedPairReplayedTwiceIsOneTranscript(t *testing.T) {
	t.Parallel()
	eachBackEnd(t, func(t *testing.T, fresh func() string) {
		for _, first := range corpus.All(t) {
			name, ok := strings.CutSuffix(first.Name, "-first")
			if !ok {
				continue
			}
			where := fresh()
			t.Run(name, func(t *testing.T) {
				pair := []corpus.Recording{first, corpus.Get(t, name)}
				var printed string
				want := map[string]corpus.Bill{}
				for _, r := range pair {
					printed += succeed(t, replayArgs(r, "--store", where)...)
					for model, b := range r.Truth(t).Threads[0].Usage {
						w := want[model]
						want[model] = corpus.Bill{
							Input: w.Input + b.Input, Cached: w.Cached + b.Cached, CacheWrite: w.CacheWrite + b.CacheWrite,
							Output: w.Output + b.Output, Reasoning: w.Reasoning + b.Reasoning,
						}
					}
				}
				for _, r := range pair {
					status, again, stderr := invoke(t, "", replayArgs(r, "--store", where)...)
					if status != 0 || again != "" || !strings.Contains(stderr, "stored 0 new") || strings.Contains(stderr, "; 0 already") {
						t.Errorf("%s again: status %d, stderr %q, stdout %s", r.Name, status, stderr, again)
					}
				}
				wantStored(t, where, printed)
				if faults := corpus.Faults(corpus.Decode(t, []byte(printed))); len(faults) > 0 {
					t.Error(faults)
				}
				got := map[string]corpus.Bill{}
				var bill report.Usage
				status, stdout, _ := invoke(t, "", "usage", "--json", "--store", where)
				check(t, json.Unmarshal([]byte(stdout), &bill))
				if verdict, _, _ := invoke(t, "", "verify", "--store", where); status != verdict {
					t.Errorf("usage exits %d, and verify %d", status, verdict)
				}
				for _, row := range bill.Rows {
					got[row.Key] = billOf(row.Tokens)
				}
				if diff := cmp.Diff(want, got); diff != "" {
					t.Errorf("bill (-want +got):\n%s", diff)
				}
			})
		}
	})
}

func billOf(t usage.Tokens) corpus.Bill {
	return corpus.Bill{Input: t.Input, Cached: t.Cached, CacheWrite: t.CacheWrite, Output: t.Output, Reasoning: t.Reasoning}
}

func TestReadingCommandsMakeNoStore(t *testing.T) {
	eachBackEnd(t, func(t *testing.T, fresh func() string) {
		where := fresh()
		for _, args := range [][]string{{"list"}, {"show", "a"}, {"usage"}, {"verify"}, {"rm", "a"}, {"backup", newStorePath(t)}, {"list"}} {
			if status, _, stderr := invoke(t, "", append(args, "--store", where)...); status != 1 || !strings.Contains(stderr, "there is no store at") || !strings.Contains(stderr, "steno import") {
				t.Errorf("%q: status %d, stderr %q", args, status, stderr)
			}
		}
	})
}

func TestAStrayArgumentIsNotTakenForACommand(t *testing.T) {
	for _, command := range []string{"list", "serve", "demo"} {
		if status, _, stderr := invoke(t, "", command, "my.db"); status != exitUsage || !strings.Contains(stderr, command+` takes only flags, and got "my.db"`) {
			t.Errorf("%s: status %d, stderr %q", command, status, stderr)
		}
	}
}

func TestReplayStoresOnlyWhenAsked(t *testing.T) {
	where, hello := newStorePath(t), corpus.Get(t, "0.177.3/hello")
	t.Setenv("STENO_STORE", where)
	plain := succeed(t, replayArgs(hello)...)
	succeed(t, replayArgs(hello, "--store", newStorePath(t))...)
	if _, err := os.Stat(where); err == nil {
		t.Fatal("$STENO_STORE was made")
	}
	succeed(t, replayArgs(hello, "--store", "default")...)
	wantStored(t, where, plain)
}

func TestAClosedPipeDoesNotCutTheStoredTranscript(t *testing.T) {
	where, r := newStorePath(t), corpus.Get(t, "0.177.3/multi-turn")
	closed := writerFunc(func([]byte) (int, error) { return 0, errClosedStdout })
	if status := execute(t.Context(), replayArgs(r, "--store", where), nil, closed, new(strings.Builder)); status != exitClosedPipe {
		t.Errorf("status %d", status)
	}
	wantStored(t, where, succeed(t, replayArgs(r)...))
}

func TestTextOfAStoredThreadShowsWhatIsNewWithoutAlarm(t *testing.T) {
	path := filepath.Join(t.TempDir(), "steno.db")
	succeed(t, replayArgs(corpus.Get(t, "0.177.3/resume-first"), "--store", path)...)
	text := succeed(t, replayArgs(corpus.Get(t, "0.177.3/resume"), "--store", path, "--format", "text")...)
	earlier := corpus.Get(t, "0.177.3/resume-first").Truth(t).Threads[0].User[0]
	later := corpus.Get(t, "0.177.3/resume").Truth(t).Threads[0].User[0]
	if strings.Contains(text, "Incomplete") || strings.Contains(text, earlier) || !strings.Contains(text, later) {
		t.Errorf("printed:\n%s", text)
	}
}
