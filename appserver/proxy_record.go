package appserver

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/steno/steno"
	"github.com/steno/steno/envelope"
	"github.com/steno/steno/internal/jsontext"
	"github.com/steno/steno/internal/keys"
	"github.com/steno/steno/internal/mapping"
)

// A recording shows a proxy's lines to the recorder.
type recording struct {
	proxy   *proxy
	rec     *steno.Recorder
	resumes resumes
	// withheld names the needed notifications that the client has opted out of.
	withheld string
}

func (r *recording) take(ctx context.Context, line passedLine) error {
	switch {
	case line.tooLong != nil:
		return r.rec.Missed(ctx, line.tooLong)
	case line.dir == send:
		r.checkOptOut(jsontext.String(line.text))
		r.resumes.sent(line.text)
		return r.rec.Sent(ctx, line.text)
	case r.resumes.answered(line.text):
		if err := healResumed(ctx, r.rec, line.text, line.time, r.proxy.warn); err != nil {
			return err
		}
	}
	if err := r.rec.Received(ctx, line.text); err != nil || r.withheld == "" {
		return err
	}
	return r.noteWithheld(ctx, jsontext.String(line.text))
}

// checkOptOut speaks up if request asks Codex to keep back what the mapper reads.
func (r *recording) checkOptOut(request string) {
	if gjson.Get(request, "method").Str != "initialize" {
		return
	}
	optOut := gjson.Get(request, "params.capabilities.optOutNotificationMethods").Array()
	// Totals stand in for raw bills, and whole items for deltas.
	dispensable := append(mapping.DeltaMethods(), "rawResponse/completed")
	var needed, useful []string
	for _, row := range mapping.Vocabulary() {
		switch {
		case row.Sort != mapping.Notification || row.Ignored != "":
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

// noteWithheld leaves a gap note in the thread that a response opens, if it does.
func (r *recording) noteWithheld(ctx context.Context, response string) error {
	id := gjson.Get(response, "result.thread.id").Str
	if id == "" || !gjson.Get(response, "result.model").Exists() {
		return nil
	}
	text := "The client opted out of " + r.withheld + ". What those notifications carry may be missing."
	return r.rec.Append(ctx, envelope.Envelope{
		Kind: envelope.SystemNote, ThreadID: strings.Clone(id), Note: envelope.NoteGap, Text: text,
		Key: keys.Event("", string(envelope.NoteGap), text),
	})
}
