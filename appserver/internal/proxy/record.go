package proxy

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tidwall/gjson"

	"github.com/steno/steno"
	"github.com/steno/steno/appserver/internal/heal"
	"github.com/steno/steno/envelope"
	"github.com/steno/steno/internal/codex"
	"github.com/steno/steno/internal/jsontext"
	"github.com/steno/steno/mapper"
	"github.com/steno/steno/rollout"
)

// A recording shows a proxy's lines to the recorder.
type recording struct {
	proxy    *proxy
	current  atomic.Pointer[attempt]
	failOnce sync.Once

	// mu keeps lines from a recorder while it is catching up, and guards the rest.
	mu      sync.Mutex
	resumes heal.Resumes
	threads threads
	// withheld names the needed notifications that the client has opted out of.
	withheld string
}

// An attempt is the time of one recorder. Its context ends, with the cause, when the
// recorder is given up.
type attempt struct {
	rec  *steno.Recorder
	ctx  context.Context
	fail context.CancelCauseFunc
}

// begin makes rec the current recorder.
func (r *recording) begin(ctx context.Context, rec *steno.Recorder) *attempt {
	a := &attempt{rec: rec}
	a.ctx, a.fail = context.WithCancelCause(ctx)
	r.current.Store(a)
	return a
}

// take never fails: a recorder's fault ends its attempt, and the lines go on.
func (r *recording) take(_ context.Context, line passedLine) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	resumed := false
	if line.dir == send {
		r.checkOptOut(jsontext.String(line.text))
		r.resumes.Sent(line.text)
	} else {
		resumed = r.resumes.Answered(line.text)
	}
	ended := r.threads.follow(line)
	a := r.current.Load()
	if line.last || a.ctx.Err() != nil {
		return nil
	}
	err := r.show(a, line, resumed)
	if err == nil && ended != nil {
		err = cmp.Or(r.describe(a, ended), r.readAgain(a, ended, false))
	}
	if err != nil {
		a.fail(err)
	}
	return nil
}

// show gives the recorder a line, which may be the response to a resume.
func (r *recording) show(a *attempt, line passedLine, resumed bool) error {
	switch {
	case line.tooLong != nil:
		return a.rec.Missed(a.ctx, line.tooLong)
	case line.dir == send:
		return a.rec.Sent(a.ctx, line.text)
	case resumed:
		if err := heal.Resumed(a.ctx, a.rec, line.text, line.time, r.proxy.warn); err != nil {
			return err
		}
	}
	if err := a.rec.Received(a.ctx, line.text); err != nil || r.withheld == "" {
		return err
	}
	id := gjson.GetBytes(line.text, "result.thread.id").Str
	if id == "" || !gjson.GetBytes(line.text, "result.model").Exists() {
		return nil
	}
	return r.noteWithheld(a, id)
}

// describe appends a thread's repository and role after its first turn. Codex does not
// send them unasked, but has them at the top of the rollout.
func (r *recording) describe(a *attempt, t *thread) error {
	if t.described || t.ephemeral {
		return nil
	}
	t.described = true
	var notes []envelope.Envelope
	for e, err := range rollout.ReadFile(r.threads.rolloutPath(t), nil) {
		if err != nil || e.Kind == envelope.TurnStarted {
			break // an import adds them if the file can be read then
		}
		if e.ThreadID == t.id && (e.Note == envelope.NoteRepository || e.Note == envelope.NoteAgentRole) {
			notes = append(notes, e)
		}
	}
	return heal.Append(a.ctx, a.rec, notes)
}

// checkOptOut speaks up if request asks Codex to keep back what the mapper reads.
func (r *recording) checkOptOut(request string) {
	if gjson.Get(request, "method").Str != "initialize" {
		return
	}
	optOut := gjson.Get(request, "params.capabilities.optOutNotificationMethods").Array()
	// Totals stand in for raw bills, and whole items for deltas.
	dispensable := append(mapper.DeltaMethods(), "rawResponse/completed")
	var needed, useful []string
	for _, row := range mapper.Vocabulary() {
		switch {
		case row.Sort != codex.Notification || row.Ignored != "":
		case !slices.ContainsFunc(optOut, func(method gjson.Result) bool { return method.Str == row.Name }):
		case slices.Contains(dispensable, row.Name):
			useful = append(useful, row.Name)
		default:
			needed = append(needed, row.Name)
		}
	}
	if len(useful) > 0 {
		r.proxy.warn(fmt.Errorf("the client has opted out of %s, so the transcript may lack live text, interrupted text or a review's bill",
			strings.Join(useful, ", ")))
	}
	if len(needed) > 0 {
		r.withheld = strings.Join(needed, ", ")
		r.proxy.fault(fmt.Errorf("the transcript will be incomplete: the client has opted out of %s", r.withheld))
	}
}

// noteWithheld leaves a gap note in a thread.
func (r *recording) noteWithheld(a *attempt, id string) error {
	text := "The client opted out of " + r.withheld + ". What those notifications carry may be missing."
	return a.rec.Append(a.ctx, heal.Gap(id, text, text, time.Time{}))
}
