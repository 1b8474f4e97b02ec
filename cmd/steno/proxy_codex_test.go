//go:build unix

package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/tidwall/gjson"

	"github.com/steno/steno/envelope"
	"github.com/steno/steno/internal/testkit/golden"
	"github.com/steno/steno/internal/testkit/testenv"
	"github.com/steno/steno/stenotest"
)

// open starts or resumes a thread, and returns its id.
func (e *editor) open(method, params string) string {
	e.t.Helper()
	e.say(`{"id":1,"method":"initialize","params":{"clientInfo":{"name":"editor","version":"1"}}}`)
	e.hear(`"userAgent"`)
	e.say(`{"method":"initialized"}`)
	e.say(`{"id":2,"method":%q,"params":%s}`, method, params)
	return gjson.Get(e.hear(`"result":{"thread"`), "result.thread.id").Str
}

func (e *editor) prompt(thread, text string) {
	e.say(`{"id":3,"method":"turn/start","params":{"threadId":%q,"input":[{"type":"text","text":%q}]}}`, thread, text)
}

// approvedTurn runs a new thread's turn, approves its command, and hangs up.
func (e *editor) approvedTurn() (thread string) {
	e.t.Helper()
	thread = e.open("thread/start", `{"approvalPolicy":"untrusted"}`)
	e.prompt(thread, "Make it.")
	e.say(`{"id":%s,"result":{"decision":"accept"}}`, gjson.Get(e.hear("/requestApproval"), "id").Raw)
	e.hear(`"turn/completed"`)
	e.wantEnd("exit status 0", "")
	return thread
}

func makingModel() *stenotest.Model {
	return stenotest.Respond(func(r stenotest.Request) stenotest.Reply {
		if r.Index%2 == 0 {
			return stenotest.Reply{stenotest.Run("touch made"), stenotest.Bill{Input: 100, Output: 10}}
		}
		return stenotest.Reply{stenotest.Say("Made."), stenotest.Bill{Input: 200, Output: 20}}
	})
}

var madeStory = []string{"Make it.", "approval_requested", "approval_resolved", "Made.", "completed"}

// wantProxied checks a stored thread's speech, notes and ends, and its input tokens by model.
func wantProxied(t *testing.T, where, thread string, bill map[string]int64, story ...string) {
	t.Helper()
	var got []string
	billed := map[string]int64{}
	for line := range strings.Lines(succeed(t, "show", "--store", where, "--format=jsonl", thread)) {
		var e envelope.Envelope
		if err := json.Unmarshal([]byte(line), &e); err != nil {
			t.Fatal(err)
		}
		switch e.Kind {
		case envelope.UserMessage, envelope.AssistantText:
			got = append(got, e.Text)
		case envelope.SystemNote, envelope.TurnEnded:
			// Codex warns of a change of model, before or after it answers the resume.
			if e.Note != envelope.NoteWarning || !strings.Contains(e.Text, "gpt-5.4") {
				got = append(got, string(e.Note)+string(e.EndReason))
			}
		case envelope.TokenUsage:
			billed[e.Model] += e.InputTokens
		}
	}
	if diff := cmp.Diff(story, got) + cmp.Diff(bill, billed); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
	succeed(t, "verify", "--store", where, thread)
}

// readmeWrapper installs the README's script with a codex of its own, and returns
// its path and the environment for it.
func readmeWrapper(t *testing.T, env []string, codexScript string) (string, []string) {
	t.Helper()
	script := regexp.MustCompile("(?s)```sh\n(#!/bin/sh\n.*?)```").FindStringSubmatch(fileText(t, filepath.Join(testenv.Root(t), "README.md")))
	if script == nil {
		t.Fatal("the README has no script")
	}
	dir := t.TempDir()
	syscall.ForkLock.RLock() // a child that inherits a script while it is open makes it busy
	for name, text := range map[string]string{"codex-recorded": script[1], "codex": "#!/bin/sh\n" + codexScript} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o700); err != nil {
			t.Error(err)
		}
	}
	syscall.ForkLock.RUnlock()
	return filepath.Join(dir, "codex-recorded"), append(slices.Clone(env), "PATH="+dir+":"+filepath.Dir(testenv.Steno(t))+":"+os.Getenv("PATH"))
}

func fileText(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

// comparable returns the items, approvals and turns that were heard, without the ids
// and times that differ from run to run.
func (e *editor) comparable() (lines []string) {
	varying := regexp.MustCompile(`"(\w*[iI]d)":"[^"]*"|\d+`)
	for line := range strings.Lines(e.heard.String()) {
		if method := gjson.Get(line, "method").Str; strings.HasPrefix(method, "item/") || strings.HasPrefix(method, "turn/") {
			lines = append(lines, varying.ReplaceAllString(line, "$1"))
		}
	}
	return lines
}

func TestTheReadmesScriptRecordsAClientThatSeesTheSameBytes(t *testing.T) {
	t.Parallel()
	testenv.EachCodex(t, func(t *testing.T, version, bin string) {
		codex, where, wire := stenotest.NewCodex(t, bin, makingModel()), newStorePath(t), t.TempDir()
		direct := startEditor(t, codex.Env, codex.Workspace, bin, "app-server")
		direct.approvedTurn()

		wrapper, env := readmeWrapper(t, append(codex.Env, "STENO_STORE="+where), fmt.Sprintf(`tee %s/in | %q "$@" | tee %[1]s/out`, wire, bin))
		e := startEditor(t, env, codex.Workspace, wrapper, "-c", "model=gpt-5.5", "app-server", "--analytics-default-enabled")
		wantProxied(t, where, e.approvedTurn(), map[string]int64{"gpt-5.5": 300}, madeStory...)
		if e.said.String() != fileText(t, wire+"/in") || e.heard.String() != fileText(t, wire+"/out") {
			t.Error("the bytes differ on the two sides of the proxy")
		}
		if diff := cmp.Diff(direct.comparable(), e.comparable()); diff != "" {
			t.Errorf("(-direct +proxied):\n%s", diff)
		}

		e = startEditor(t, env, codex.Workspace, wrapper, "--version")
		e.hear(version)
		e.wantEnd("exit status 0", "")
	})
}

func TestACaptureIsPrivateAndReplaysToWhatWasStored(t *testing.T) {
	testenv.EachCodex(t, func(t *testing.T, _, bin string) {
		codex, where, dir := stenotest.NewCodex(t, bin, makingModel()), newStorePath(t), t.TempDir()
		file := filepath.Join(dir, "session.jsonl")
		if err := os.WriteFile(file, nil, 0o644); err != nil {
			t.Fatal(err)
		}
		for range 2 {
			startEditor(t, codex.Env, codex.Workspace, testenv.Steno(t), "proxy", "--store", where, "--capture", file, "--", bin, "app-server").approvedTurn()
		}
		if info, err := os.Stat(file); err != nil || info.Mode().Perm() != 0o600 {
			t.Errorf("the capture is %v, %v", info, err)
		}
		replayed := succeed(t, "replay", file)
		wantStored(t, where, replayed)

		var want []byte
		for line := range strings.Lines(replayed) {
			var e envelope.Envelope
			err := json.Unmarshal([]byte(line), &e)
			if err == nil {
				want, err = golden.Line(want, &e)
			}
			if err != nil {
				t.Fatal(err)
			}
		}
		if err := os.WriteFile(filepath.Join(dir, "session.golden.jsonl"), want, 0o600); err != nil {
			t.Fatal(err)
		}
		opts := new(stenotest.GoldenOptions)
		opts.Recorder.NoEphemeral = true
		stenotest.Golden(t, dir, opts)
	})
}

func TestProxyHealsWhatRanWithoutIt(t *testing.T) {
	t.Parallel()
	testenv.EachCodex(t, func(t *testing.T, _, bin string) {
		codex, where := stenotest.NewCodex(t, bin, stenotest.Respond(func(r stenotest.Request) stenotest.Reply {
			return stenotest.Reply{stenotest.Say("Yes."), stenotest.Bill{Input: 100 << r.Index, Output: 10}}
		})), newStorePath(t)
		proxy := []string{testenv.Steno(t), "proxy", "--store", where, "--"}
		method, params, thread := "thread/start", "{}", ""
		for i, front := range [][]string{proxy, nil, proxy} {
			e := startEditor(t, codex.Env, codex.Workspace, slices.Concat(front, []string{bin, "app-server"})...)
			thread = e.open(method, params)
			e.prompt(thread, fmt.Sprint("Turn ", i))
			e.hear(`"turn/completed"`)
			e.wantEnd("exit status 0", "")
			method, params = "thread/resume", fmt.Sprintf(`{"threadId":%q,"model":%q}`, thread, []string{"gpt-5.4", "gpt-5.5"}[i%2])
		}
		wantProxied(t, where, thread, map[string]int64{"gpt-5.5": 500, "gpt-5.4": 200},
			"Turn 0", "Yes.", "completed", "Turn 1", "Yes.", "completed", "Turn 2", "Yes.", "completed")
	})
}

// Codex inherits stderr, so wantEnd returns only once it has gone too.
func TestAKilledProxyLeavesNoCodex(t *testing.T) {
	t.Parallel()
	testenv.EachCodex(t, func(t *testing.T, _, bin string) {
		codex := stenotest.NewCodex(t, bin, makingModel())
		e := startEditor(t, codex.Env, codex.Workspace, testenv.Steno(t), "proxy", "--", bin, "app-server")
		e.open("thread/start", "{}")
		_ = e.cmd.Process.Kill()
		e.wantEnd("signal: killed", "")
	})
}
