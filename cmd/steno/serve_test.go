//go:build unix

package main

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/tidwall/gjson"

	"github.com/steno/steno"
	"github.com/steno/steno/appserver"
	"github.com/steno/steno/internal/testkit/corpus"
	"github.com/steno/steno/internal/testkit/testenv"
	st "github.com/steno/steno/stenotest"
)

// A servingRun is the steno binary, once it has printed its link.
type servingRun struct {
	t           *testing.T
	ctx         context.Context
	cmd         *exec.Cmd
	stdin       io.WriteCloser
	output      *bufio.Reader // stdout and stderr
	base, token string
}

func startServing(t *testing.T, env []string, args ...string) *servingRun {
	t.Helper()
	bin := testenv.Steno(t)
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	r := &servingRun{t: t, ctx: ctx, cmd: exec.CommandContext(ctx, bin, args...)}
	r.cmd.Env, r.cmd.Dir = env, t.TempDir()
	pipe, err := r.cmd.StdoutPipe()
	r.must(err)
	r.stdin, err = r.cmd.StdinPipe()
	r.must(err)
	r.cmd.Stderr, r.output = r.cmd.Stdout, bufio.NewReader(pipe)
	r.must(r.cmd.Start())
	t.Cleanup(func() { cancel(); _ = r.cmd.Wait() })
	link := regexp.MustCompile(`(http://127\.0\.0\.1:\d+)/(?:#token=(\w+))?`)
	for said := ""; r.base == ""; {
		line, err := r.output.ReadString('\n')
		if said += line; err != nil {
			t.Fatalf("no link in %q", said)
		} else if m := link.FindStringSubmatch(line); m != nil {
			r.base, r.token = m[1], m[2]
		}
	}
	return r
}

func (r *servingRun) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

// end waits for status 0, and returns the output after the link.
func (r *servingRun) end() string {
	r.t.Helper()
	rest, _ := io.ReadAll(r.output)
	if err := r.cmd.Wait(); err != nil {
		r.t.Fatalf("%v: %s", err, rest)
	}
	return string(rest)
}

func (r *servingRun) stop(signal os.Signal) string {
	r.t.Helper()
	r.must(r.cmd.Process.Signal(signal))
	return r.end()
}

func (r *servingRun) get(path, host string) (status int, body string) {
	r.t.Helper()
	req, err := http.NewRequestWithContext(r.ctx, http.MethodGet, r.base+path, nil)
	r.must(err)
	req.Host = host
	req.Header.Set("Authorization", "Bearer "+r.token)
	resp, err := http.DefaultClient.Do(req)
	r.must(err)
	defer resp.Body.Close()
	data, err := io.ReadAll(resp.Body)
	r.must(err)
	return resp.StatusCode, string(data)
}

// A watcher is a socket that follows the first thread to appear.
type watcher struct {
	*servingRun
	conn   *websocket.Conn
	thread string
	unseen []gjson.Result
}

func (r *servingRun) watch() *watcher {
	r.t.Helper()
	conn, _, err := websocket.Dial(r.ctx, r.base+"/api/v1/ws", &websocket.DialOptions{HTTPHeader: http.Header{"Authorization": {"Bearer " + r.token}}})
	r.must(err)
	r.t.Cleanup(func() { _ = conn.CloseNow() })
	conn.SetReadLimit(-1)
	w := &watcher{servingRun: r, conn: conn}
	r.must(conn.Write(r.ctx, websocket.MessageText, []byte(`{"type":"subscribe","list":true}`)))
	for w.read().Get("type").Str != "ack" {
	}
	_, list := r.get("/api/v1/threads", "")
	w.follow(gjson.Parse(list))
	return w
}

func (w *watcher) follow(list gjson.Result) {
	if id := list.Get("threads.0.id").Str; id != "" && w.thread == "" {
		w.thread = id
		w.must(w.conn.Write(w.ctx, websocket.MessageText, fmt.Appendf(nil, `{"type":"subscribe","thread":%q,"from":0}`, id)))
	}
}

func (w *watcher) read() gjson.Result {
	w.t.Helper()
	_, data, err := w.conn.Read(w.ctx)
	w.must(err)
	return gjson.ParseBytes(data)
}

// see waits for an envelope of the given lane whose text, or else end reason, begins
// with text.
func (w *watcher) see(ephemeral bool, text string) {
	w.t.Helper()
	for {
		for len(w.unseen) == 0 {
			frame := w.read()
			w.follow(frame)
			w.unseen = frame.Get("envelopes").Array()
		}
		e := w.unseen[0]
		w.unseen = w.unseen[1:]
		if e.Get("ephemeral").Bool() == ephemeral && strings.HasPrefix(cmp.Or(e.Get("text").Str, e.Get("end_reason").Str), text) {
			return
		}
	}
}

// halting returns a Codex whose answer stops half way, until the hold is released.
func halting(t *testing.T) (*st.Codex, *st.Hold) {
	hold := st.NewHold()
	reply := st.Reply{st.Say("Half, whole.").Deltas(2).After(1, hold), st.Bill{Input: 100, Output: 10}}
	return st.NewCodex(t, testenv.Codex(t, testenv.NewCodex), st.Script(reply)), hold
}

func (w *watcher) seeItStream(hold *st.Hold) {
	w.t.Helper()
	w.see(true, "Half,")
	hold.Release()
	w.see(false, "Half, whole.")
	w.see(false, "completed")
}

func TestServeMakesItsStoreAndFollowsAnotherProcess(t *testing.T) {
	t.Parallel()
	where := newStorePath(t)
	r := startServing(t, []string{}, "serve", "--listen", "0", "--store", where)
	w := r.watch()
	succeed(t, "replay", "--store", where, "../../cmd/steno/internal/demo/session.jsonl.gz")
	w.see(false, "")
	if status, list := r.get("/api/v1/threads", ""); status != http.StatusOK || gjson.Get(list, "threads.#").Int() != 2 {
		t.Errorf("got %d %s", status, list)
	}
	if status, _, stderr := invoke(t, "", "serve", "--store", where, "--listen", strings.TrimPrefix(r.base, "http://")); status != exitFailure || !strings.Contains(stderr, "is in use") {
		t.Errorf("a second serve gave %d %q", status, stderr)
	}
	r.must(r.cmd.Process.Signal(syscall.SIGTERM))
	var err error
	for err == nil {
		_, _, err = w.conn.Read(r.ctx)
	}
	if websocket.CloseStatus(err) != websocket.StatusGoingAway {
		t.Errorf("the socket ended with %v", err)
	}
	if rest := r.end(); rest != "" {
		t.Errorf("it said %q", rest)
	}
}

func TestServeMovesOnToAStoreThatTakesItsFilesPlace(t *testing.T) {
	t.Parallel()
	where := newStorePath(t)
	succeed(t, "replay", "--store", where, "../../cmd/steno/internal/demo/session.jsonl.gz")
	r := startServing(t, []string{}, "serve", "--listen", "0", "--store", where)
	other := newStorePath(t)
	succeed(t, "replay", "--store", other, "../../testdata/corpus/0.177.3/hello.jsonl")
	r.must(os.Rename(other, where))
	for line := ""; !strings.Contains(line, "serving the new store"); {
		var err error
		line, err = r.output.ReadString('\n')
		r.must(err)
	}
	if status, list := r.get("/api/v1/threads", ""); status != http.StatusOK || gjson.Get(list, "threads.#").Int() != 1 {
		t.Errorf("got %d %s", status, list)
	}
	r.stop(os.Interrupt)
}

func TestWatchServesTheStoreThatReplacesItsOwn(t *testing.T) {
	t.Parallel()
	home, where, other := t.TempDir(), newStorePath(t), newStorePath(t)
	succeed(t, "replay", "--store", other, "../../testdata/corpus/0.177.3/hello.jsonl")
	r := startServing(t, []string{"HOME=" + home}, "watch", "--store", where, "--serve", "0")
	r.must(os.Rename(other, where))
	for links := 0; links == 0; {
		line, err := r.output.ReadString('\n')
		r.must(err)
		links = strings.Count(line, r.base+"/#token="+r.token)
	}
	if _, list := r.get("/api/v1/threads", ""); gjson.Get(list, "threads.#").Int() != 1 {
		t.Errorf("got %s", list)
	}
}

func TestShowSaysOnceThatAnImportedTurnIsRecovered(t *testing.T) {
	t.Parallel()
	where := newStorePath(t)
	recording := corpus.Get(t, "0.177.3/hello")
	succeed(t, "import", "--store", where, recording.RolloutPath)
	if text := succeed(t, "show", recording.Truth(t).Threads[0].ID, "--store", where, "--format", "text"); strings.Count(text, "recovered") != 1 {
		t.Errorf("got %s", text)
	}
}

func TestASubagentWithNoPromptHasTheNameThatItsParentUses(t *testing.T) {
	t.Parallel()
	where := newStorePath(t)
	succeed(t, "replay", "--store", where, "../../testdata/corpus/0.177.3/subagent-v2.jsonl")
	wantOutput(t, "survey\n", "list", "--store", where)
	wantOutput(t, "Title: survey\n", "show", "01a2ac59-dd08", "--store", where, "--format", "text")
	wantOutput(t, "# survey\n", "show", "01a2ac59-dd08", "--store", where, "--format", "markdown")
}

func TestShowWritesAThreadWithItsSubagentsAsHTML(t *testing.T) {
	t.Parallel()
	where := newStorePath(t)
	succeed(t, "replay", "--store", where, "../../testdata/corpus/0.177.3/subagent-v2.jsonl")
	const parent = "01a2ac59-dc26"
	status, file, stderr := invoke(t, "", "show", parent, "--store", where, "--format", "html")
	if status != 0 || !strings.HasPrefix(file, "<!doctype html>") || !strings.Contains(file, `"name":"survey"`) {
		t.Errorf("got %d %q %.200q", status, stderr, file)
	}
	if status, _, stderr := invoke(t, "", "show", parent, "--store", where, "--format", "html", "--follow"); status != exitUsage {
		t.Errorf("--follow gave %d %q", status, stderr)
	}
}

func TestServeKeepsTheEnvironmentsTokenToItself(t *testing.T) {
	t.Parallel()
	const token = "correct-horse-battery-staple"
	r := startServing(t, []string{"STENO_TOKEN=" + token}, "serve", "--listen", "0", "--store", newStorePath(t), "--allow-host", "steno.example")
	if status, _ := r.get("/api/v1/threads", ""); r.token != "" || status != http.StatusUnauthorized {
		t.Errorf("the link's token %q gave %d", r.token, status)
	}
	r.token = token
	for host, want := range map[string]int{"": 200, "steno.example": 200, "steno.example:7836": 200, "other.example": 403} {
		if status, body := r.get("/api/v1/threads", host); status != want {
			t.Errorf("host %q: got %d %s", host, status, body)
		}
	}
	r.stop(os.Interrupt)
}

func TestServeOnNATSShowsAnotherProcessesEphemerals(t *testing.T) {
	t.Parallel()
	codex, hold := halting(t)
	url := testenv.NATS(t).URL
	w := startServing(t, []string{}, "serve", "--listen", "0", "--store", url).watch()
	run := startLiveRun(t, codex, "--store", url, "Go.")
	w.seeItStream(hold)
	run.wantExit(0, "")
	if printed := strings.Join(run.lines, "\n"); strings.Contains(printed, `"ephemeral":true`) {
		t.Errorf("it printed ephemerals:\n%s", printed)
	}
}

func TestRunServesItsTurnToTheEnd(t *testing.T) {
	t.Parallel()
	eachBackEnd(t, func(t *testing.T, fresh func() string) {
		codex, hold := halting(t)
		r := startServing(t, codex.Env, "run", "--codex", codex.Binary, "--store", fresh(), "--serve", "0", "Go.")
		w := r.watch()
		if _, site := r.get("/viewer/site", ""); !gjson.Get(site, "run").Bool() {
			t.Errorf("the viewer is not told of the run: %s", site)
		}
		w.seeItStream(hold)
		r.must(w.conn.CloseNow())
		if printed := r.end(); strings.Contains(printed, `"ephemeral":true`) || !strings.Contains(printed, "Half, whole.") {
			t.Errorf("it printed:\n%s", printed)
		}
	})
}

func TestProxyServesItsSession(t *testing.T) {
	t.Parallel()
	codex, hold := halting(t)
	r := startServing(t, codex.Env, "proxy", "--store", newStorePath(t), "--serve", "0", "--", codex.Binary, "app-server")
	w, e := r.watch(), &editor{t: t, cmd: r.cmd, stdin: r.stdin, lines: r.output}
	e.prompt(e.open("thread/start", "{}"), "Go.")
	w.seeItStream(hold)

	taken := strings.TrimPrefix(r.base, "http://")
	behindProxy(t, "cat", "--serve", taken).wantEnd("exit status 0", "recorded all the same")
	behindProxy(t, "cat", "--serve", taken, "--strict").wantEnd("exit status 1", "is in use")
	r.must(w.conn.CloseNow())
	r.must(r.stdin.Close())
	r.end()
}

func TestAttachServesWhatItRecords(t *testing.T) {
	t.Parallel()
	// The answer waits until attach has joined, since Codex repeats no delta.
	joined, hold := st.NewHold(), st.NewHold()
	codex := st.NewCodex(t, testenv.Codex(t, testenv.NewCodex), st.Script(st.Reply{joined, st.Say("Half, whole.").Deltas(2).After(1, hold)}))
	url := testenv.ShareCodex(t, codex.AppServer, testenv.Loopback).URL
	r := startServing(t, codex.Env, "attach", "--store", newStorePath(t), "--serve", "0", url)
	w := r.watch()
	owner, err := appserver.Dial(r.ctx, steno.New(nil, nil), url, nil)
	r.must(err)
	defer func() { _ = owner.Close(r.ctx) }()
	thread, err := owner.StartThread(r.ctx, nil)
	r.must(err)
	_, err = thread.Start(r.ctx, "Go.", nil)
	r.must(err)
	w.see(false, "Go.")
	joined.Release()
	w.seeItStream(hold)
	r.must(w.conn.CloseNow())
	r.stop(os.Interrupt)
}

func TestDemoStreamsAndLeavesNothingBehind(t *testing.T) {
	t.Parallel()
	for _, signal := range []os.Signal{os.Interrupt, syscall.SIGHUP} {
		dir := t.TempDir()
		r := startServing(t, []string{"TMPDIR=" + dir, "HOME=" + dir, "STENO_STORE=" + dir + "/mine.db"}, "demo")
		if signal == os.Interrupt {
			w := r.watch()
			w.see(true, "")
			r.must(w.conn.CloseNow())
		}
		r.stop(signal)
		if left, err := os.ReadDir(dir); err != nil || len(left) != 0 {
			t.Errorf("%v left %v, %v", signal, left, err)
		}
	}
}

func TestCodexGetsNoneOfStenosSecrets(t *testing.T) {
	t.Parallel()
	secrets := []string{
		"STENO_TOKEN=hunter2", "STENO_FORWARD_TOKEN=hunter2", "STENO_CODEX_TOKEN=hunter2", "NATS_PASSWORD=hunter2", "NATS_TOKEN=hunter2",
		"STENO_STORE=nats://u:hunter2@127.0.0.1:1", "HARMLESS=kept",
	}
	want := func(printed string) {
		t.Helper()
		if strings.Contains(printed, "hunter2") || !strings.Contains(printed, "HARMLESS=kept") {
			t.Errorf("the environment is:\n%s", printed)
		}
	}
	for _, command := range [][]string{{"env"}, {"sh", "-c", "env", "app-server"}} {
		cmd := exec.Command(testenv.Steno(t), append([]string{"proxy", "--store", newStorePath(t), "--"}, command...)...)
		cmd.Env = append(slices.Clone(secrets), "PATH="+os.Getenv("PATH"))
		printed, _ := cmd.Output()
		want(string(printed))
	}

	model := st.Script(st.Reply{st.Run("env")}, st.Reply{st.Say("Done.")})
	codex := st.NewCodex(t, testenv.Codex(t, testenv.NewCodex), model)
	codex.Env = append(codex.Env, secrets...)
	startLiveRun(t, codex, "--no-store", "Go.").wantExit(0, "")
	want(model.Requests()[1].Results[0])
}
