package main

import (
	"database/sql"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"
	"golang.org/x/sys/unix"

	"github.com/steno/steno/internal/testkit/testenv"
	"github.com/steno/steno/stenotest"
)

func (e *editor) newThread() string {
	e.t.Helper()
	e.say(`{"id":2,"method":"thread/start","params":{"approvalPolicy":"untrusted"}}`)
	return gjson.Get(e.hear(`"result":{"thread"`), "result.thread.id").Str
}

// make runs a turn of makingModel.
func (e *editor) make(thread string) {
	e.t.Helper()
	e.prompt(thread, "Make it.")
	e.say(`{"id":%s,"result":{"decision":"accept"}}`, gjson.Get(e.hear("/requestApproval"), "id").Raw)
	e.hear(`"turn/completed"`)
}

// awaitTurns waits until another process has stored so many turns of a thread to their end.
func awaitTurns(t *testing.T, where, thread string, n int) {
	t.Helper()
	for tick, timeout := time.Tick(20*time.Millisecond), time.After(40*time.Second); ; {
		_, stdout, stderr := invoke(t, "", "show", "--store", where, "--format=jsonl", thread)
		if strings.Count(stdout, `"turn_ended"`) >= n {
			return
		}
		select {
		case <-tick:
		case <-timeout:
			t.Fatalf("the thread never had %d turns:\n%s%s", n, stdout, stderr)
		}
	}
}

func TestAProxyOutlivesTheFaultsOfItsStore(t *testing.T) {
	t.Parallel()
	healedStory := []string{"Make it.", "Made.", "unobserved", "completed"}
	testenv.EachCodex(t, func(t *testing.T, _, bin string) {
		for name, c := range map[string]struct {
			begin   func(t *testing.T, pid int, where string) (end func() error, err error)
			message string
			healed  bool
		}{
			"a full disk": {message: "the store is back", begin: func(_ *testing.T, pid int, _ string) (func() error, error) {
				limit := func(size uint64) error {
					return unix.Prlimit(pid, unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: size, Max: unix.RLIM_INFINITY}, nil)
				}
				return func() error { return limit(unix.RLIM_INFINITY) }, limit(1)
			}},
			"a lock": {begin: func(t *testing.T, _ int, where string) (func() error, error) {
				db, err := sql.Open("sqlite", where+"?_txlock=immediate&_pragma=busy_timeout(30000)")
				if err != nil {
					return nil, err
				}
				lock, err := db.BeginTx(t.Context(), nil)
				return func() error { return errors.Join(lock.Rollback(), db.Close()) }, err
			}},
			"a deletion": {message: "was deleted, moved or replaced", healed: true, begin: func(_ *testing.T, _ int, where string) (func() error, error) {
				return func() error { return nil }, os.RemoveAll(filepath.Dir(where))
			}},
			"a move": {message: "was deleted, moved or replaced", healed: true, begin: func(_ *testing.T, _ int, where string) (func() error, error) {
				return func() error { return nil }, os.Rename(where, where+".old")
			}},
		} {
			t.Run(name, func(t *testing.T) {
				codex, where := stenotest.NewCodex(t, bin, makingModel()), newStorePath(t)
				e := startEditor(t, codex.Env, codex.Workspace, testenv.Steno(t), "proxy", "--store", where, "--", bin, "app-server")
				first := e.open("thread/start", `{"approvalPolicy":"untrusted"}`)
				e.make(first)
				awaitTurns(t, where, first, 1)

				end, err := c.begin(t, e.cmd.Process.Pid, where)
				if err != nil {
					t.Fatal(err)
				}
				later := e.newThread()
				e.make(later)
				if err := end(); err != nil {
					t.Fatal(err)
				}
				awaitTurns(t, where, later, 1)
				e.make(first)
				e.wantEnd("exit status 0", c.message)
				story := madeStory
				if c.healed {
					story = healedStory
				} else {
					wantProxied(t, where, later, map[string]int64{"gpt-5.5": 300}, madeStory...)
				}
				wantProxied(t, where, first, map[string]int64{"gpt-5.5": 600}, slices.Concat(story, madeStory)...)
				succeed(t, "verify", "--store", where)
			})
		}
	})
}

func TestAProxyNamesADamagedThreadAndRecordsTheOthers(t *testing.T) {
	t.Parallel()
	testenv.EachCodex(t, func(t *testing.T, _, bin string) {
		codex, where := stenotest.NewCodex(t, bin, makingModel()), newStorePath(t)
		proxy := []string{testenv.Steno(t), "proxy", "--store", where, "--", bin, "app-server"}
		damaged := startEditor(t, codex.Env, codex.Workspace, proxy...).approvedTurn()
		db, err := sql.Open("sqlite", where)
		if err == nil {
			_, err = db.Exec(`UPDATE blocks SET crc = crc + 1`)
			err = errors.Join(err, db.Close())
		}
		if err != nil {
			t.Fatal(err)
		}
		e := startEditor(t, codex.Env, codex.Workspace, proxy...)
		e.open("thread/resume", `{"threadId":"`+damaged+`"}`)
		sound := e.newThread()
		e.make(sound)
		e.wantEnd("exit status 1", "thread "+damaged+" is no longer recorded")
		if story := succeed(t, "show", "--store", where, "--format=jsonl", sound); !strings.Contains(story, `"turn_ended"`) {
			t.Errorf("the other thread has:\n%s", story)
		}

		e = startEditor(t, codex.Env, codex.Workspace, slices.Insert(proxy, 2, "--strict")...)
		e.open("thread/resume", `{"threadId":"`+damaged+`"}`)
		e.wantOwnEnd("exit status 1", "damaged")
	})
}

func TestAnIdleProxyRefillsADeletedStore(t *testing.T) {
	t.Parallel()
	bin := testenv.Codex(t, testenv.NewCodex)
	codex, where := stenotest.NewCodex(t, bin, makingModel()), newStorePath(t)
	e := startEditor(t, codex.Env, codex.Workspace, testenv.Steno(t), "proxy", "--store", where, "--", bin, "app-server")
	thread := e.open("thread/start", `{"approvalPolicy":"untrusted"}`)
	e.make(thread)
	awaitTurns(t, where, thread, 1)
	if err := os.RemoveAll(filepath.Dir(where)); err != nil {
		t.Fatal(err)
	}
	awaitTurns(t, where, thread, 1)
	e.wantEnd("exit status 0", "was deleted, moved or replaced")
}
