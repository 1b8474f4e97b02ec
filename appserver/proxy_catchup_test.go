//go:build unix

package appserver_test

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/steno/steno"
	"github.com/steno/steno/appserver"
	"github.com/steno/steno/envelope"
	st "github.com/steno/steno/stenotest"
	"github.com/steno/steno/store/sqlite"
)

// A flakyStore has a disk that is full while the test says so.
type flakyStore struct {
	*sqlite.Store
	secrets []*regexp.Regexp // for its recorders
	full    atomic.Bool
}

func (s *flakyStore) Write(ctx context.Context, batch []envelope.Envelope) error {
	if s.full.Load() {
		return syscall.ENOSPC
	}
	return s.Store.Write(ctx, batch)
}

// A proxiedClient talks to real Codex through a proxy that records into a flakyStore.
type proxiedClient struct {
	t        *testing.T
	store    *flakyStore
	in       io.WriteCloser
	out      *bufio.Reader
	caughtUp chan struct{}
	ended    chan error
}

func newFlakyStore(t *testing.T) *flakyStore {
	s, err := sqlite.Open(t.Context(), filepath.Join(t.TempDir(), "steno.db"), nil)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = s.Close() })
	return &flakyStore{Store: s}
}

func throughProxy(t *testing.T, codex *st.Codex, store *flakyStore, changes ...func(*appserver.ProxyOptions)) *proxiedClient {
	inR, inW := io.Pipe()
	outR, outW, err := os.Pipe()
	if err != nil || outR.SetReadDeadline(time.Now().Add(time.Minute)) != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = errors.Join(inW.Close(), outR.Close()) })
	c := &proxiedClient{t: t, store: store, in: inW, out: bufio.NewReader(outR), caughtUp: make(chan struct{}, 100), ended: make(chan error, 1)}
	var rec *steno.Recorder
	opts := &appserver.ProxyOptions{
		Reopen: func(context.Context) (*steno.Recorder, error) {
			rec = steno.New(store, &steno.Options{Emit: true, Secrets: store.secrets})
			return rec, nil
		},
		OnWarning: func(err error) {
			if strings.Contains(err.Error(), "has caught up") {
				c.caughtUp <- struct{}{}
			}
		},
	}
	for _, change := range changes {
		change(opts)
	}
	first, _ := opts.Reopen(t.Context())
	cmd := codex.AppServer()
	cmd.Stdin = inR
	cmd.Stdout = outW
	go func() {
		err := appserver.Proxy(t.Context(), first, cmd, opts)
		c.ended <- errors.Join(err, rec.Close(context.Background()), outW.Close())
	}()
	c.call("initialize", fields{"clientInfo": fields{"name": "editor", "version": "1"}, "capabilities": fields{"experimentalApi": true}})
	return c
}

// hear returns the next line that holds all the texts.
func (c *proxiedClient) hear(texts ...string) gjson.Result {
	c.t.Helper()
	for {
		line, err := c.out.ReadString('\n')
		if err != nil {
			c.t.Fatalf("no line has %q: %v", texts, err)
		}
		found := true
		for _, text := range texts {
			found = found && strings.Contains(line, text)
		}
		if found {
			return gjson.Parse(line)
		}
	}
}

func (c *proxiedClient) call(method string, params fields) gjson.Result {
	c.t.Helper()
	_ = json.NewEncoder(c.in).Encode(fields{"id": method, "method": method, "params": params})
	return c.hear(`{"id":"` + method).Get("result")
}

func (c *proxiedClient) prompt(thread, text string) {
	c.call("turn/start", fields{"threadId": thread, "input": []fields{{"type": "text", "text": text}}})
}

func (c *proxiedClient) run(thread, text string) {
	c.prompt(thread, text)
	c.hear(`"turn/completed"`, `"threadId":"`+thread)
}

// mend frees the disk, and waits without any traffic until the store has caught up.
func (c *proxiedClient) mend() {
	c.t.Helper()
	for len(c.caughtUp) > 0 { // it did so early on, while the rollouts had nothing new
		<-c.caughtUp
	}
	c.store.full.Store(false)
	select {
	case <-c.caughtUp:
	case <-time.After(time.Minute):
		c.t.Fatal("the proxy never caught up")
	}
}

func (c *proxiedClient) hangUp() {
	c.t.Helper()
	if err := errors.Join(c.in.Close(), <-c.ended); err != nil {
		c.t.Fatal(err)
	}
}

func TestAProxyCatchesUpOnceItsSinkIsBack(t *testing.T) {
	eachCodex(t, func(t *testing.T, bin string) {
		hold := st.NewHold()
		model := st.Respond(func(r st.Request) st.Reply {
			bill := st.Bill{Input: int64(100 + r.Index), Output: 10}
			switch prompt, step := r.Prompt(), len(r.Results); {
			case prompt == "Delegate." && step == 0:
				return st.Reply{st.Call("multi_agent_v1.spawn_agent", fields{"message": "Count."}), bill}
			case prompt == "Delegate." && step == 1:
				return st.Reply{st.Call("multi_agent_v1.wait_agent", fields{"targets": []string{gjson.Get(r.Results[0], "agent_id").Str}}), bill}
			case prompt == "Work." && step == 0:
				return st.Reply{st.Run("touch made"), bill}
			case prompt == "Work.":
				return st.Reply{hold, st.Say("Worked."), bill}
			}
			return st.Reply{st.Say("Done."), bill}
		})
		c := throughProxy(t, st.NewCodex(t, bin, model), newFlakyStore(t))
		start := func(params fields) string { return c.call("thread/start", params).Get("thread.id").Str }
		first := start(fields{"approvalPolicy": "untrusted"})
		c.run(first, "One.")

		c.store.full.Store(true)
		c.run(first, "Two.")
		later, unused, fleeting := start(fields{}), start(fields{}), start(fields{"ephemeral": true})
		c.prompt(later, "Delegate.")
		child := c.hear(`"item/completed"`, `"spawnAgent"`).Get("params.item.receiverThreadIds.0").Str
		c.hear(`"turn/completed"`, `"threadId":"`+later)
		c.run(fleeting, "Forget.")
		c.call("turn/start", fields{"threadId": first, "model": "gpt-5.4", "input": []fields{{"type": "text", "text": "Work."}}})
		_, _ = fmt.Fprintf(c.in, `{"id":%s,"result":{"decision":"accept"}}`+"\n", c.hear("/requestApproval").Get("id").Raw)
		<-hold.Reached()
		c.mend()
		stored(t, c.store, later).wantWhole(t)
		stored(t, c.store, child).wantStory(t, "user: Count.", "codex: Done.", "completed")

		hold.Release()
		c.hear(`"turn/completed"`)
		c.run(unused, "Three.")
		c.store.full.Store(true)
		c.run(first, "Four.")
		c.store.full.Store(false) // and the session ends at once
		c.hangUp()

		all := stored(t, c.store, first)
		all.wantWhole(t)
		if len(all.kind(envelope.UserMessage)) != 4 || len(all.kind(envelope.AssistantText)) != 4 || len(all.kind(envelope.ToolResult)) != 1 || len(all.notes(envelope.NoteUnobserved)) != 1 {
			t.Errorf("the first thread has %+v", all)
		}
		stored(t, c.store, unused).wantWhole(t)
		lost := stored(t, c.store, fleeting)
		if gaps := lost.notes(envelope.NoteGap); len(gaps) != 1 || gaps[0].Recovered {
			t.Errorf("the ephemeral thread has %+v", lost)
		}
		want := model.Billed()
		unnamed := lost.kind(envelope.TokenUsage)[0].Tokens()
		want[""] = st.Bill{Input: unnamed.Input, Output: unnamed.Output}
		want["gpt-5.5"] = st.Bill{Input: want["gpt-5.5"].Input - unnamed.Input, Output: want["gpt-5.5"].Output - unnamed.Output}
		for _, id := range []string{later, child, unused, fleeting} {
			all = append(all, stored(t, c.store, id)...)
		}
		all.wantBill(t, want)
	})
}

func TestAProxyBillsTheUnreadablePastOfAThreadThatItNeverRecorded(t *testing.T) {
	eachCodex(t, func(t *testing.T, bin string) {
		codex := st.NewCodex(t, bin, st.Respond(func(st.Request) st.Reply { return billed("Yes.", 1000) }))
		c := throughProxy(t, codex, newFlakyStore(t))
		id := c.call("thread/start", fields{}).Get("thread.id").Str
		for range 3 {
			c.run(id, "Before.")
		}
		c.hangUp()

		for _, excludeTurns := range []bool{false, true} {
			// As in a container, Codex names files that the proxy does not have.
			elsewhere := *codex
			elsewhere.Binary = filepath.Join(t.TempDir(), "codex")
			script := fmt.Sprintf("#!/bin/sh\n%q \"$@\" | while IFS= read -r line; do printf '%%s\\n' \"$line\" | sed 's,/sessions/,/elsewhere/,g'; done\n", bin)
			syscall.ForkLock.RLock() // a child that inherits a script while it is open makes it busy
			err := os.WriteFile(elsewhere.Binary, []byte(script), 0o700)
			syscall.ForkLock.RUnlock()
			if err != nil {
				t.Fatal(err)
			}
			c = throughProxy(t, &elsewhere, newFlakyStore(t))
			c.call("thread/resume", fields{"threadId": id, "excludeTurns": excludeTurns})
			c.run(id, "After.")
			c.hangUp()
			all := stored(t, c.store, id)
			var input int64
			for _, bill := range all.kind(envelope.TokenUsage) {
				input += bill.InputTokens
			}
			if want := map[bool]int64{false: 4000, true: 5000}[excludeTurns]; input != want || len(all.notes(envelope.NoteGap)) != 1 {
				t.Errorf("got %d input tokens, want %d, and the notes %+v", input, want, all.kind(envelope.SystemNote))
			}
		}
	})
}

func TestAStuckRecorderThatCanBeReplacedDoesNotStopTheSession(t *testing.T) {
	t.Parallel()
	var input strings.Builder
	input.WriteString(turnBegins)
	for i := range 1100 { // more than a recorder's buffer, and then more than the proxy's
		input.WriteString(saidLine(i, "Hello.") + "\n")
	}
	input.WriteString(strings.Repeat(strings.Repeat(" ", 1<<20)+"\n", 20))
	stuck := steno.SinkFunc(func(ctx context.Context, _ []envelope.Envelope) error { <-ctx.Done(); return ctx.Err() })
	s := newShelf(t)
	next := steno.New(s, &steno.Options{Emit: true})
	out, err := proxied(t, stuck, "cat", strings.NewReader(input.String()), &appserver.ProxyOptions{
		StallTimeout: time.Hour,
		Reopen:       func(context.Context) (*steno.Recorder, error) { return next, nil },
	})
	if err := errors.Join(err, next.Close(t.Context())); err != nil || out != input.String() {
		t.Fatalf("%d bytes passed: %v", len(out), err)
	}
	if all := stored(t, s, "t"); len(all.notes(envelope.NoteGap)) == 0 { // it has no rollout
		t.Errorf("the thread has %+v", all)
	}
}
