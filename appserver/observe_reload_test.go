package appserver_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/steno/steno/appserver"
	"github.com/steno/steno/envelope"
)

func TestAnObserverThatLoadsAThreadAgainSaysSo(t *testing.T) {
	eachCodex(t, func(t *testing.T, bin string) {
		p := newPost(t, bin)
		thread := p.used(fields{"sandbox": "workspace-write"})
		resumes := func(request gjson.Result) bool { return request.Get("method").Str == "thread/resume" }
		o := observe(t, p.through(meddler{before: once(resumes, func() { p.unload(thread) })}), appserver.ObserveOptions{})
		all := o.awaitKind(thread.ID(), envelope.TurnEnded, 1)
		now := p.ask("thread/resume", fields{"threadId": thread.ID()}).Get("sandbox.type").Str
		warns := func(e envelope.Envelope) bool {
			return e.Note == envelope.NoteWarning && strings.Contains(e.Text, "sandbox "+now)
		}
		if !slices.ContainsFunc(all, warns) || !strings.Contains(o.logged(), "widened") {
			t.Errorf("the sandbox is %s, and the notes are %+v; the log:\n%s", now, all.kind(envelope.SystemNote), o.logged())
		}
	})
}
