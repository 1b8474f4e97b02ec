package agenttest

import (
	"context"
	"errors"
	"testing"

	"github.com/steno/steno"
	"github.com/steno/steno/agent"
	"github.com/steno/steno/envelope"
	"github.com/steno/steno/receipt"
)

// A Thread is an idle thread of a real agent, whose model answers any prompt.
type Thread struct {
	ID string
	// Server is where the agent has it, and Absent is an address at which none does.
	Server, Absent agent.Server
	// Run runs a turn to its end, as the thread's owner would. Only [Live] needs it.
	Run func(prompt string)
	// Folder holds its session file. Only [Sender] needs it, for an agent with no Live.
	Folder string
	// Env is for [Sender], if that starts the agent.
	Env []string
}

// Live checks that a.Live records each prompt once, whether it came before an observer, under
// one or between two, and that it ends as [agent.Live] says.
func Live(t *testing.T, a agent.Agent, thread Thread) {
	t.Helper()
	opts := agent.ObserveOptions{ThreadID: thread.ID}
	must(t, a.Live.Check(thread.Server, opts))
	l := newLog()
	if err := a.Live.Observe(t.Context(), steno.New(l, nil), thread.Server, opts); err == nil {
		t.Error("it takes a recorder whose gate is closed")
	}
	rec := l.recorder()
	if err := a.Live.Observe(t.Context(), rec, thread.Absent, opts); err == nil {
		t.Error("a first connection that fails is no error")
	}
	must(t, rec.Close(t.Context()))

	prompts := []string{"Before the observer.", "Under the observer.", "Between two observers."}
	thread.Run(prompts[0])
	observe(t, a, thread, l, func() {
		l.awaitPrompt(t, prompts[0])
		thread.Run(prompts[1])
		l.awaitPrompt(t, prompts[1])
	})
	thread.Run(prompts[2])
	observe(t, a, thread, l, func() { l.awaitPrompt(t, prompts[2]) })
	for _, text := range prompts {
		if n := len(l.prompts(text)); n != 1 {
			t.Errorf("%q is recorded %d times", text, n)
		}
	}
	l.wantAgent(t, a.Name)
}

// observe records the thread into l while meanwhile runs.
func observe(t *testing.T, a agent.Agent, thread Thread, l *log, meanwhile func()) {
	t.Helper()
	rec := l.recorder()
	ctx, stop := context.WithCancel(t.Context())
	ended := make(chan error, 1)
	go func() { ended <- a.Live.Observe(ctx, rec, thread.Server, agent.ObserveOptions{ThreadID: thread.ID}) }()
	defer func() {
		stop()
		if err := errors.Join(<-ended, rec.Detach(context.WithoutCancel(ctx))); err != nil {
			t.Error(err)
		}
	}()
	meanwhile()
}

// Sender checks that a.Sender returns an error only for wrong usage, that a line which was not
// sent is safe to retry, and that a delivered line is in the transcript once, under its id.
func Sender(t *testing.T, a agent.Agent, thread Thread) {
	t.Helper()
	const unsent = "Never sent."
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	for name, c := range map[string]struct {
		ctx    context.Context
		server agent.Server
		line   receipt.Line
		misuse bool
	}{
		"a blank line":      {t.Context(), thread.Server, receipt.Line{ThreadID: thread.ID, Text: " "}, true},
		"no thread":         {t.Context(), thread.Server, receipt.Line{Text: unsent}, true},
		"an unknown thread": {t.Context(), thread.Server, receipt.Line{ThreadID: "00000000-0000-4000-8000-000000000000", Text: unsent}, false},
		"no server":         {t.Context(), thread.Absent, receipt.Line{ThreadID: thread.ID, Text: unsent}, false},
		"an ended context":  {ended, thread.Server, receipt.Line{ThreadID: thread.ID, Text: unsent}, false},
	} {
		r, err := a.Sender.Send(c.ctx, c.server, c.line, agent.SendOptions{Env: thread.Env})
		if (err != nil) != c.misuse || r.Delivered || !r.RetrySafe || r.Reason == "" {
			t.Errorf("%s: got %+v and the error %v", name, r, err)
		}
	}

	line := receipt.Line{ThreadID: thread.ID, Text: "The build is green.", From: "ci", Wait: patience}
	r, err := a.Sender.Send(t.Context(), thread.Server, line, agent.SendOptions{Env: thread.Env})
	if err != nil || !r.Delivered || r.RetrySafe || r.ThreadID != thread.ID || r.ClientID == "" {
		t.Fatalf("got %+v and the error %v", r, err)
	}
	l := newLog()
	if a.Live != nil {
		observe(t, a, thread, l, func() { l.awaitPrompt(t, line.Message()) })
	} else {
		readFolder(t, a, thread.Folder, l)
	}
	if got := l.prompts(line.Message()); len(got) != 1 || got[0].ClientID != r.ClientID {
		t.Errorf("the line was sent as %s, and the transcript has %+v", r.ClientID, got)
	}
	if len(l.prompts(unsent)) > 0 {
		t.Error("a line that was safe to retry has arrived")
	}
}

func readFolder(t *testing.T, a agent.Agent, folder string, l *log) {
	t.Helper()
	rec := l.recorder()
	for path, err := range a.Files.Find(folder) {
		must(t, err)
		_, err = a.Files.Read(t.Context(), agent.File{Path: path}, nil, func(e envelope.Envelope) error { return rec.Append(t.Context(), e) })
		must(t, err)
	}
	must(t, rec.Close(t.Context()))
}
