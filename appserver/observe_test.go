package appserver_test

import (
	"context"
	"errors"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/steno/steno"
	"github.com/steno/steno/appserver"
	"github.com/steno/steno/envelope"
	"github.com/steno/steno/internal/testkit/testenv"
	st "github.com/steno/steno/stenotest"
)

const following, letGo = "following a thread", "let go"

// echoing is a model that says the prompt back.
func echoing() *st.Model {
	return st.Respond(func(r st.Request) st.Reply {
		return st.Reply{st.Say(r.Prompt()), st.Bill{Input: int64(100 + r.Index), Output: 10}}
	})
}

func (s *session) loaded() []string {
	s.t.Helper()
	var page struct{ Data []string }
	s.ok(s.Call(s.ctx, "thread/loaded/list", struct{}{}, &page))
	return page.Data
}

func TestAnObserverLeavesRequestsToTheOwner(t *testing.T) {
	eachCodex(t, func(t *testing.T, bin string) {
		joined := st.NewHold()
		model := st.Script(st.Reply{joined, st.Run("touch made")}, st.Reply{st.Call("ticket", struct{}{})}, st.Reply{st.Say("Done.")})
		codex := st.NewCodex(t, bin, model)
		server := testenv.ShareCodex(t, codex.AppServer, testenv.Loopback)
		o, bystander := observe(t, server.URL, appserver.ObserveOptions{}), dial(t, server.URL, nil, nil)
		// The owner answers only once the others have been asked, and could have answered.
		asked, answer := make(chan struct{}), make(chan any)
		owner := dial(t, server.URL, &appserver.DialOptions{Handler: func(context.Context, *appserver.Request) (any, error) {
			asked <- struct{}{}
			return <-answer, nil
		}}, nil)
		thread := owner.thread(withTool)
		turn := owner.start(thread, "Try.")
		o.awaitLog(following, 1)
		_, err := bystander.ResumeThread(bystander.ctx, thread.ID(), nil)
		owner.ok(err)
		joined.Release()

		owner.await(asked)
		o.await("the request", func() bool { return len(o.read(thread.ID()).notes(envelope.NoteApprovalRequested)) > 0 })
		bystander.loaded()
		answer <- map[string]any{"decision": "accept"}
		owner.await(asked)
		o.awaitKind(thread.ID(), envelope.ToolCall, 2)
		bystander.ok(bystander.Close(bystander.ctx)) // which must not interrupt
		answer <- map[string]any{"success": true, "contentItems": []map[string]string{{"type": "inputText", "text": "Open."}}}
		owner.ok(turn.Wait(owner.ctx))

		o.awaitKind(thread.ID(), envelope.TurnEnded, 1).
			wantStory(t, "user: Try.", "call: shell", "result:", "call: ticket", "result: Open.", "codex: Done.", "completed")
		_, err = os.Stat(filepath.Join(codex.Workspace, "made"))
		owner.ok(err)
		bystander.ok(bystander.rec.Flush(bystander.ctx))
		if ends := transcript(bystander.got).kind(envelope.TurnEnded); len(ends) > 0 {
			t.Errorf("leaving ended the turn in the transcript: %+v", ends)
		}
	})
}

func TestAnObserverLetsGoAndCatchesUp(t *testing.T) {
	eachCodex(t, func(t *testing.T, bin string) {
		model := echoing()
		server := share(t, bin, model)
		owner := dial(t, server.URL, nil, nil)
		thread := owner.thread(historyMode("paginated"))
		owner.run(thread, "Before.")
		o := observe(t, server.URL, appserver.ObserveOptions{Idle: time.Millisecond})
		for i, prompt := range []string{"One.", "Two."} {
			o.awaitLog(letGo, i+1)
			owner.run(thread, prompt)
		}
		all := o.awaitKind(thread.ID(), envelope.TurnEnded, 3)
		all.wantFacts(t, owner.finish())
		all.wantBill(t, model.Billed())
		all.wantWhole(t)
		if first := all.kind(envelope.UserMessage)[0]; first.Text != "Before." || !first.Recovered {
			t.Errorf("the first prompt is %+v", first)
		}
	})
}

func TestAnObserverStaysForACommandThatOutlivesItsTurn(t *testing.T) {
	eachCodex(t, func(t *testing.T, bin string) {
		codex := st.NewCodex(t, bin, st.Respond(func(r st.Request) st.Reply {
			if r.Index > 0 {
				return st.Reply{st.Say("Started.")}
			}
			return st.Reply{st.Call("exec_command", map[string]any{"cmd": "until [ -e go ]; do sleep .05; done; echo late", "yield_time_ms": 250})}
		}))
		server := testenv.ShareCodex(t, codex.AppServer, testenv.Loopback)
		owner := dial(t, server.URL, nil, nil)
		thread, other := owner.thread(historyMode("paginated")), owner.thread(nil)
		owner.run(thread, "Start it.")
		o := observe(t, server.URL, appserver.ObserveOptions{Idle: time.Millisecond})
		o.awaitLog(following, 1)
		owner.run(other, "Rest.") // and is let go, later than the first would have been
		o.awaitLog(letGo, 1)
		owner.ok(os.WriteFile(filepath.Join(codex.Workspace, "go"), nil, 0o600))
		if result := o.awaitKind(thread.ID(), envelope.ToolResult, 1).kind(envelope.ToolResult)[0]; result.Partial || result.ToolResult != "late\n" {
			t.Errorf("the result is %q, partial: %v", result.ToolResult, result.Partial)
		}
		o.awaitLog(letGo, 2)
	})
}

func TestAnObserverOfOneThreadFollowsItsSubAgents(t *testing.T) {
	eachCodex(t, func(t *testing.T, bin string) {
		model := st.Respond(func(r st.Request) st.Reply {
			bill := st.Bill{Input: int64(100 + r.Index), Output: 10}
			switch {
			case r.Prompt() == "Delegate." && len(r.Results) == 0:
				return st.Reply{st.Call("multi_agent_v1.spawn_agent", map[string]any{"message": "Count."}), bill}
			case len(r.Results) == 1:
				return st.Reply{st.Call("multi_agent_v1.wait_agent", map[string]any{"targets": []string{gjson.Get(r.Results[0], "agent_id").Str}}), bill}
			}
			return st.Reply{st.Say("Done."), bill}
		})
		server := share(t, bin, model)
		owner := dial(t, server.URL, nil, nil)
		thread, other := owner.thread(nil), owner.thread(nil)
		o := observe(t, server.URL, appserver.ObserveOptions{ThreadID: thread.ID()})
		owner.run(other, "Delegate.")
		unwanted, before := owner.loaded(), model.Billed()["gpt-5.5"]
		owner.run(thread, "Delegate.")
		child := slices.DeleteFunc(owner.loaded(), func(id string) bool { return slices.Contains(unwanted, id) })[0]

		parent, sub := o.awaitKind(thread.ID(), envelope.TurnEnded, 1), o.awaitKind(child, envelope.TurnEnded, 1)
		sub.wantStory(t, "user: Count.", "codex: Done.", "completed")
		sub.wantWhole(t)
		parent.wantWhole(t)
		after := model.Billed()["gpt-5.5"]
		append(parent, sub...).wantBill(t, map[string]st.Bill{"gpt-5.5": {Input: after.Input - before.Input, Output: after.Output - before.Output}})
		if sub[0].ParentThreadID != thread.ID() {
			t.Errorf("the sub-agent begins with %+v", sub[0])
		}
		for _, id := range unwanted {
			if id != thread.ID() && len(o.read(id)) > 0 {
				t.Errorf("thread %s was recorded", id)
			}
		}
	})
}

func TestAnObserverOfOneThreadIsNotSilentAboutAnUnreadableAncestor(t *testing.T) {
	t.Parallel()
	p := newPost(t, testenv.Codex(t, testenv.NewCodex))
	root := p.used(fields{"config": fields{"agents.max_depth": 2}})
	spawned := st.NewHold()
	p.replies.Store("Delegate.", st.Reply{st.Call("multi_agent_v1.spawn_agent", fields{"message": "Count."})})
	p.replies.Store("Count.", st.Reply{st.Call("multi_agent_v1.spawn_agent", fields{"message": "Count on."})})
	p.replies.Store("Count on.", st.Reply{spawned, st.Say("Counted.")})
	p.run(root, "Delegate.")
	p.await(spawned.Reached())
	spawned.Release()
	family := slices.Sorted(slices.Values(p.loaded())) // ids sort by age
	child, grandchild := family[1], family[2]

	refusing := func(times int64) *onlooker {
		var reads atomic.Int64
		return observe(t, p.through(meddler{before: func(request gjson.Result) string {
			if calls("thread/read")(request) && request.Get("params.threadId").Str == child && reads.Add(1) <= times {
				return `{"code":-32603,"message":"failed to read thread"}`
			}
			return ""
		}}), appserver.ObserveOptions{ThreadID: root.ID()})
	}
	refusing(3).awaitKind(grandchild, envelope.TurnEnded, 1)
	o := refusing(math.MaxInt64)
	o.awaitLog("not recording a sub-agent", 1)
	if log := o.logged(); !strings.Contains(log, grandchild) || !strings.Contains(log, "ancestor "+child) {
		t.Errorf("the log:\n%s", log)
	}
}

func TestAnObserverOutlivesItsServerAndLoadsNothing(t *testing.T) {
	eachCodex(t, func(t *testing.T, bin string) {
		crash := st.NewHold()
		model := st.Script(st.Reply{st.Say("One."), st.Bill{Input: 100, Output: 10}}, st.Reply{crash}, st.Reply{st.Say("Three."), st.Bill{Input: 300, Output: 30}})
		codex := st.NewCodex(t, bin, model)
		address := "unix://" + filepath.Join(filepath.Dir(codex.Home), "s")
		server := testenv.ShareCodex(t, codex.AppServer, address)
		o, owner := observe(t, address, appserver.ObserveOptions{}), dial(t, address, nil, nil)
		thread := owner.thread(historyMode("paginated"))
		owner.run(thread, "First.")
		owner.start(thread, "Second.")
		owner.await(crash.Reached())
		o.awaitKind(thread.ID(), envelope.UserMessage, 2)
		server.Kill()
		owner.await(owner.Done())
		owner.is(owner.Err(), appserver.ErrDropped)

		testenv.ShareCodex(t, codex.AppServer, address)
		story := []string{"user: First.", "codex: One.", "completed", "user: Second.", "lost"}
		o.awaitKind(thread.ID(), envelope.TurnEnded, 2).wantStory(t, story...)
		late := observe(t, address, appserver.ObserveOptions{ThreadID: thread.ID()})
		late.awaitKind(thread.ID(), envelope.UserMessage, 2)
		owner = dial(t, address, nil, nil)
		if loaded := owner.loaded(); len(loaded) > 0 {
			t.Errorf("the observers loaded %v", loaded)
		}

		thread, err := owner.ResumeThread(owner.ctx, thread.ID(), nil)
		owner.ok(err)
		owner.run(thread, "Third.")
		for _, o := range []*onlooker{o, late} {
			all := o.awaitKind(thread.ID(), envelope.TurnEnded, 3)
			all.wantStory(t, append(story, "user: Third.", "codex: Three.", "completed")...)
			all.wantBill(t, model.Billed())
		}
	})
}

// A rollout that is too long for the observer's limit cannot be read.
func TestWithoutTheRolloutAGapIsBilledWithNoModel(t *testing.T) {
	eachCodex(t, func(t *testing.T, bin string) {
		for mode, gaps := range map[string]int{"paginated": 0, "legacy": 2} {
			model := echoing()
			server := share(t, bin, model)
			owner := dial(t, server.URL, nil, nil)
			thread := owner.thread(historyMode(mode))
			owner.run(thread, "One.")
			owner.run(thread, "Two.")
			o := observe(t, server.URL, appserver.ObserveOptions{Dial: appserver.DialOptions{MaxLine: 8 << 10}})
			all := o.awaitKind(thread.ID(), envelope.TokenUsage, 1)
			all.wantFacts(t, owner.finish())
			all.wantBill(t, map[string]st.Bill{"": model.Billed()["gpt-5.5"]})
			if notes := all.notes(envelope.NoteGap); len(notes) != gaps {
				t.Errorf("%s: the gaps are %+v", mode, notes)
			}
		}
	})
}

func TestAnEphemeralThreadGetsAGapNote(t *testing.T) {
	eachCodex(t, func(t *testing.T, bin string) {
		server := share(t, bin, echoing())
		o, owner := observe(t, server.URL, appserver.ObserveOptions{}), dial(t, server.URL, nil, nil)
		thread := owner.thread(&appserver.ThreadOptions{Params: map[string]any{"ephemeral": true}})
		owner.run(thread, "Psst.")
		if note := o.awaitKind(thread.ID(), envelope.SystemNote, 1).kind(envelope.SystemNote)[0]; note.Note != envelope.NoteGap || !strings.Contains(note.Text, "ephemeral") {
			t.Errorf("the note is %+v", note)
		}
	})
}

func TestAnObserverThatCannotHoldTrafficReadsItFromHistory(t *testing.T) {
	eachCodex(t, func(t *testing.T, bin string) {
		model := busy()
		server := share(t, bin, model)
		o, owner := observe(t, server.URL, appserver.HoldingNothing()), dial(t, server.URL, nil, nil)
		thread := owner.thread(historyMode("paginated"))
		owner.run(thread, "Go on.")
		owner.run(thread, "Go on.")
		o.awaitLog(following, 1)
		all := o.awaitKind(thread.ID(), envelope.TurnEnded, 2)
		all.wantFacts(t, owner.finish())
		all.wantBill(t, model.Billed())
		all.wantWhole(t)
	})
}

func TestObserveRefuses(t *testing.T) {
	eachCodex(t, func(t *testing.T, bin string) {
		url, full := share(t, bin, echoing()).URL, errors.New("the disk is full")
		owner := dial(t, url, nil, nil)
		owner.run(owner.thread(nil), "One.")
		cases := map[string]*appserver.ObserveOptions{
			"cannot read the thread nonsense": {ThreadID: "nonsense"},
			"no Handler":                      {Dial: appserver.DialOptions{Handler: func(context.Context, *appserver.Request) (any, error) { return nil, nil }}},
			full.Error():                      nil,
		}
		for _, want := range slices.Sorted(maps.Keys(cases)) {
			rec := steno.New(steno.SinkFunc(func(context.Context, []envelope.Envelope) error { return full }), &steno.Options{Emit: true})
			if err := appserver.Observe(owner.ctx, rec, url, cases[want]); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v, want %q", err, want)
			}
			_ = rec.Close(owner.ctx)
		}
	})
}

func TestAnObservedForkIsBilledForItsOwnTurns(t *testing.T) {
	eachCodex(t, func(t *testing.T, bin string) {
		server := share(t, bin, echoing())
		early, owner := observe(t, server.URL, appserver.ObserveOptions{}), dial(t, server.URL, nil, nil)
		parent := owner.thread(nil)
		owner.run(parent, "Parent.")
		fork, err := owner.ForkThread(owner.ctx, parent.ID(), nil)
		owner.ok(err)
		owner.run(fork, "Fork.")
		for _, o := range []*onlooker{early, observe(t, server.URL, appserver.ObserveOptions{})} {
			all := o.awaitKind(fork.ID(), envelope.TurnEnded, 1)
			all.wantStory(t, "user: Fork.", "codex: Fork.", "completed")
			all.wantBill(t, map[string]st.Bill{"gpt-5.5": {Input: 101, Output: 10}})
			all.wantWhole(t)
		}
	})
}

func TestAnObserverWaitsForTheRolloutOfItsThread(t *testing.T) {
	t.Parallel()
	p := newPost(t, testenv.Codex(t, testenv.NewCodex))
	id := p.used(nil).ID()
	var reads atomic.Int64
	url := p.through(meddler{before: func(request gjson.Result) string {
		if request.Get("method").Str == "thread/read" && reads.Add(1) <= 2 {
			return `{"code":-32603,"message":"failed to read thread: rollout at rollout.jsonl is empty"}`
		}
		return ""
	}})
	all := observe(t, url, appserver.ObserveOptions{ThreadID: id}).awaitKind(id, envelope.TurnEnded, 1)
	if answers := all.kind(envelope.AssistantText); len(answers) != 1 || answers[0].Text != "Done." {
		t.Errorf("got the answers %+v", answers)
	}
}

func TestAnObserverThatLoadsAThreadAgainLeavesItNoWider(t *testing.T) {
	// reloaded returns the settings of a thread that was unloaded just as it was joined.
	reloaded := func(p *post, thread *appserver.Thread, outcome string) string {
		url := p.through(meddler{before: once(calls("thread/resume"), func() { p.unload(thread) })})
		o := observe(p.t, url, appserver.ObserveOptions{ThreadID: thread.ID()})
		all := o.awaitKind(thread.ID(), envelope.TurnEnded, 1)
		if !slices.ContainsFunc(all.notes(envelope.NoteWarning), func(e envelope.Envelope) bool { return strings.Contains(e.Text, outcome) }) {
			p.t.Errorf("the notes are %+v; the log:\n%s", all.kind(envelope.SystemNote), o.logged())
		}
		return p.settings(thread)
	}
	restores := func(p *post, thread *appserver.Thread) {
		want := p.settings(thread)
		if got := reloaded(p, thread, "the permissions that it had"); got != want {
			p.t.Errorf("got the settings %s, want %s", got, want)
		}
	}
	eachCase(t, map[string]func(*post){
		"a workspace": func(p *post) {
			restores(p, p.used(fields{"sandbox": "workspace-write", "approvalPolicy": "untrusted"}))
		},
		"tightened after its last turn": func(p *post) { restores(p, p.changed(fields{"type": "readOnly"})) },
		"a sandbox that cannot be asked for": func(p *post) {
			got := reloaded(p, p.changed(fields{"type": "externalSandbox"}), "left read-only")
			if !strings.Contains(got, `"untrusted","user",{"type":"readOnly"`) {
				p.t.Errorf("got the settings %s", got)
			}
		},
	})
}

func TestAThreadThatWakesAndIsDeletedUnreadGetsAGapNote(t *testing.T) {
	t.Parallel()
	p := newPost(t, testenv.Codex(t, testenv.NewCodex))
	thread := p.used(nil)
	var rested atomic.Bool
	rereads := func(request gjson.Result) bool { return rested.Load() && calls("thread/read")(request) }
	deleted := make(chan struct{})
	o := observe(t, p.through(meddler{before: once(rereads, func() { p.await(deleted) })}), appserver.ObserveOptions{Idle: time.Millisecond})
	o.awaitLog(letGo, 1)
	rested.Store(true)
	p.run(thread, "Second.")
	p.ask("thread/delete", fields{"threadId": thread.ID()})
	close(deleted)
	o.await("a gap note", func() bool { return len(o.read(thread.ID()).notes(envelope.NoteGap)) == 1 })
}
