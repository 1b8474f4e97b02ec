//go:build unix

package main

import (
	"bytes"
	"database/sql"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/klauspost/compress/zstd"

	"github.com/steno/steno"
	"github.com/steno/steno/appserver"
	"github.com/steno/steno/feed"
	"github.com/steno/steno/internal/testkit/corpus"
	"github.com/steno/steno/internal/testkit/testenv"
	"github.com/steno/steno/report"
	st "github.com/steno/steno/stenotest"
	"github.com/steno/steno/store"
)

const zstdMagic = "\x28\xb5\x2f\xfd"

// everythingOf returns all that a store's files, show and the feed give away of a thread.
func everythingOf(t *testing.T, where, id string) map[string]string {
	t.Helper()
	all := map[string]string{}
	names, err := filepath.Glob(where + "*")
	check(t, err)
	for _, name := range names {
		content, err := os.ReadFile(name)
		check(t, err)
		all["the files"] += string(content)
		for _, frame := range bytes.Split(content, []byte(zstdMagic))[1:] {
			r, err := zstd.NewReader(strings.NewReader(zstdMagic + string(frame)))
			check(t, err)
			text, _ := io.ReadAll(r) // it fails at whatever follows the frame
			r.Close()
			all["the files"] += string(text)
		}
	}
	for _, format := range []string{formatText, formatJSONL, formatMarkdown} {
		all[format] = succeed(t, "show", "--store", where, "--format", format, id)
	}
	check(t, new(storeFlag(where)).read(t.Context(), func(s store.Store) error {
		handler, err := feed.New(t.Context(), s, &feed.Options{Authorize: func(*http.Request, string) error { return nil }})
		check(t, err)
		response := httptest.NewRecorder()
		handler.ServeHTTP(response, httptest.NewRequest(http.MethodGet, "http://localhost/api/v1/threads/"+id+"/history", nil))
		body, err := io.ReadAll(response.Body)
		check(t, err)
		all["the feed"] = string(body)
		return handler.Close()
	}))
	return all
}

func TestASecretThatACommandPrintsIsNotKept(t *testing.T) {
	t.Parallel()
	token, own := "ghp"+"_"+strings.Repeat("aB3dE6gH9", 4), "ACME-"+strings.Repeat("7", 8)
	testenv.EachCodex(t, func(t *testing.T, _, bin string) {
		for _, c := range []struct {
			flag string
			kept bool
		}{{`--redact=ACME-\d+`, false}, {"--no-redact", true}} {
			codex := st.NewCodex(t, bin, st.Script(st.Reply{st.Run("cat .env")}, st.Reply{st.Say("It is " + token + ".").Deltas(9)}))
			check(t, os.WriteFile(filepath.Join(codex.Workspace, ".env"), []byte("GH="+token+"\nOWN="+own+"\n"), 0o600))
			where := newStorePath(t)
			r := startLiveRun(t, codex, "--store", where, "--ephemeral", c.flag, "Show it.")
			r.wantExit(0, "")
			succeed(t, "import", "--store", where, c.flag, codex.Home)
			all := everythingOf(t, where, wantState(t, where, "completed"))
			all["stdout"] = strings.Join(r.lines, "\n")
			for place, text := range all {
				for _, secret := range []string{token[4:13], own} {
					if got := strings.Contains(text, secret); got != c.kept {
						t.Errorf("%s: %s is in %s: %t", c.flag, secret, place, got)
					}
				}
			}
		}
	})
}

func inputTokens(t *testing.T, where string) (sum int64) {
	t.Helper()
	for _, thread := range succeedJSON[listing](t, "list", "--store", where).Threads {
		sum += thread.Tokens.Input
	}
	return sum
}

func TestADeletedThreadStaysDeletedUntilItIsRestored(t *testing.T) {
	t.Parallel()
	eachBackEnd(t, func(t *testing.T, fresh func() string) {
		where, r := fresh(), corpus.Get(t, "0.177.3/multi-turn")
		id := r.Truth(t).Threads[0].ID
		succeed(t, "import", "--store", where, r.RolloutPath)
		whole := succeed(t, "show", "--store", where, id)
		succeed(t, "rm", "--store", where, id)
		wantStatus(t, exitFailure, "deleted already", "rm", "--store", where, id)
		wantStatus(t, 0, "passed over 1 deleted thread", "import", "--store", where, r.RolloutPath)
		wantStatus(t, exitFailure, "give its whole id", "import", "--store", where, "--restore", id[:8], r.RolloutPath)
		wantStatus(t, 0, "the store has no threads", "list", "--store", where)
		succeed(t, "import", "--store", where, "--restore", id, r.RolloutPath)
		wantStored(t, where, whole)
	})
}

func TestADeletedThreadThatGoesOnIsRecordedFromThere(t *testing.T) {
	t.Parallel()
	testenv.EachCodex(t, func(t *testing.T, _, bin string) {
		codex := st.NewCodex(t, bin, st.Script(
			st.Reply{st.Say("Forgotten."), st.Bill{Input: 900, Output: 12}},
			st.Reply{st.Say("Kept."), st.Bill{Input: 950, Output: 3}},
		))
		where := newStorePath(t)
		startLiveRun(t, codex, "--store", where, "Hi.").wantExit(0, "")
		id := wantState(t, where, "completed")
		succeed(t, "rm", "--store", where, id)
		startLiveRun(t, codex, "--store", where, "--resume", id, "More.").wantExit(0, "")
		succeed(t, "import", "--store", where, codex.Home)

		stored := succeed(t, "show", "--store", where, id)
		for text, want := range map[string]int{"Forgotten.": 0, "Kept.": 1, `"note":"gap"`: 1} {
			if got := strings.Count(stored, text); got != want {
				t.Errorf("%s is stored %d times, want %d:\n%s", text, got, want, stored)
			}
		}
		if got := succeedJSON[listing](t, "list", "--store", where).Threads[0]; got.Cwd != codex.Workspace || got.Tokens.Input != 950 {
			t.Errorf("the thread has the folder %q and %d input tokens", got.Cwd, got.Tokens.Input)
		}
		wantStatus(t, exitFailure, "(gap)", "verify", "--store", where)

		succeed(t, "import", "--store", where, "--restore", id, codex.Home)
		if got := inputTokens(t, where); got != 1850 {
			t.Errorf("restored, it has %d input tokens", got)
		}
		succeed(t, "verify", "--store", where)
	})
}

func TestImportNamesADamagedThreadAndGoesOn(t *testing.T) {
	where, id := damagedStore(t, `UPDATE blocks SET crc = crc + 1`)
	home := t.TempDir()
	for _, name := range []string{"0.177.3/hello", "0.177.3/multi-turn", "0.177.3/update-plan"} {
		copyRollout(t, name, home, time.Now())
	}
	wantStatus(t, exitFailure, "damaged thread "+id, "import", "--store", where, home)
	wantStatus(t, exitFailure, "2 complete, 1 not", "verify", "--store", where)
	succeed(t, "rm", "--force", "--store", where, id)
	succeed(t, "import", "--store", where, "--restore", id, home)
	wantStatus(t, 0, "3 complete", "verify", "--store", where)
}

func TestTheWholeFileCompletesATornCopy(t *testing.T) {
	for _, name := range []string{"0.147.0/multi-turn", "0.177.3/multi-turn"} {
		where, want, old := newStorePath(t), newStorePath(t), time.Now().Add(-2*time.Hour)
		whole, torn := copyRollout(t, name, t.TempDir(), old), copyRollout(t, name, t.TempDir(), old)
		info, err := os.Stat(torn)
		check(t, err)
		check(t, os.Truncate(torn, info.Size()*9/10))
		check(t, os.Chtimes(torn, old, old))
		wantStatus(t, exitFailure, torn, "import", "--store", where, torn)
		wantStatus(t, exitFailure, "1 not", "verify", "--store", where)
		succeed(t, "import", "--store", where, whole)
		succeed(t, "verify", "--store", where)
		succeed(t, "import", "--store", want, whole)
		total := func(where string) corpus.Bill {
			return billOf(succeedJSON[report.Usage](t, "usage", "--store", where).Total.Tokens)
		}
		if got, want := total(where), total(want); got != want {
			t.Errorf("%s: billed %+v, want %+v", name, got, want)
		}
	}
}

// overtake stops r while Codex ends its turn, and has an import store that turn first.
func (r *liveRun) overtake(where, home string, hold *st.Hold) {
	t := r.t
	t.Helper()
	<-hold.Reached()
	db, err := sql.Open("sqlite", "file:"+where+"?_txlock=immediate&_pragma=busy_timeout(30000)")
	check(t, err)
	defer db.Close()
	lock, err := db.Begin() // so that r does not stop with it
	check(t, err)
	check(t, r.cmd.Process.Signal(syscall.SIGSTOP))
	_, err = syscall.Wait4(r.cmd.Process.Pid, nil, syscall.WUNTRACED, nil)
	check(t, err)
	check(t, lock.Rollback())
	hold.Release()
	for deadline := time.Now().Add(time.Minute); succeedJSON[listing](t, "list", "--store", where).Threads[0].State != "completed"; {
		if succeed(t, "import", "--store", where, home); time.Now().After(deadline) {
			t.Fatal("the turn does not end")
		}
	}
	check(t, r.cmd.Process.Signal(syscall.SIGCONT))
}

func TestTheWholeTurnIsPrintedThoughAnotherProcessStoredItFirst(t *testing.T) {
	t.Parallel()
	testenv.EachCodex(t, func(t *testing.T, _, bin string) {
		held := func(t *testing.T) (*st.Codex, *st.Hold, string) {
			hold := st.NewHold()
			model := st.Script(st.Reply{st.Say("First."), hold, st.Say("Answer."), st.Bill{Input: 900, Output: 12}})
			return st.NewCodex(t, bin, model), hold, newStorePath(t)
		}
		wantOnce := func(t *testing.T, r *liveRun, where string) {
			for place, text := range map[string]string{
				"printed": strings.Join(r.lines, "\n"),
				"stored":  succeed(t, "show", "--store", where, wantState(t, where, "completed")),
			} {
				for _, fact := range []string{"Answer.", `"kind":"token_usage"`, `"kind":"turn_ended"`} {
					if n := strings.Count(text, fact); n != 1 {
						t.Errorf("%s is %s %d times", fact, place, n)
					}
				}
			}
		}
		t.Run("run", func(t *testing.T) {
			codex, hold, where := held(t)
			r := startLiveRun(t, codex, "--store", where, "Hi.")
			r.readTo("First.")
			r.overtake(where, codex.Home, hold)
			r.wantExit(0, "")
			wantOnce(t, r, where)
		})
		t.Run("attach", func(t *testing.T) {
			codex, hold, where := held(t)
			url := testenv.ShareCodex(t, codex.AppServer, testenv.Loopback).URL
			owner, err := appserver.Dial(t.Context(), steno.New(nil, nil), url, &appserver.DialOptions{Experimental: true})
			check(t, err)
			defer func() { check(t, owner.Close(t.Context())) }()
			thread, err := owner.StartThread(t.Context(), &appserver.ThreadOptions{Params: map[string]any{"historyMode": "paginated"}})
			check(t, err)
			r := startAttach(t, codex.Env, "--store", where, url)
			_, err = thread.Start(t.Context(), "Hi.", nil)
			check(t, err)
			r.readTo("First.")
			r.overtake(where, codex.Home, hold)
			r.readTo(`"turn_ended"`)
			r.ctrlC()
			r.wantExit(0, "connected to Codex")
			wantOnce(t, r, where)
		})
	})
}

func TestALiveTurnHoldsAShortLease(t *testing.T) {
	t.Parallel()
	testenv.EachCodex(t, func(t *testing.T, _, bin string) {
		where, hold := newStorePath(t), st.NewHold()
		r := startLiveRun(t, st.NewCodex(t, bin, st.Script(st.Reply{st.Say("Quiet."), hold})), "--store", where, "Hi.")
		r.readTo("Quiet.")
		id := wantState(t, where, "running")
		check(t, new(storeFlag(where)).read(t.Context(), func(s store.Store) (err error) {
			var until time.Time
			for deadline := time.Now().Add(steno.HeartbeatInterval); until.IsZero() && time.Now().Before(deadline); {
				until, err = s.(store.Leaser).LeasedUntil(t.Context(), id)
				check(t, err)
			}
			if left := time.Until(until); left < steno.HeartbeatInterval || left > 30*time.Second {
				t.Errorf("the lease ends at %v", until)
			}
			return nil
		}))
		hold.Release()
		r.wantExit(0, "")
	})
}
