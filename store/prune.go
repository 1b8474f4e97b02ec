package store

import (
	"cmp"
	"context"
	"regexp"

	"github.com/steno/steno/envelope"
	"github.com/steno/steno/internal/keys"
	"github.com/steno/steno/internal/pipeline"
)

// A Pruner is a store that can keep less of many threads at the cost of one erasure.
// What Discard and Rewrite take out is gone for every reader at once, but copies may
// stay on disk until Erase.
type Pruner interface {
	// Discard is Delete without its Erase.
	Discard(ctx context.Context, threadID string) error
	// Rewrite changes all of a thread's envelopes or none, and returns how many differ.
	Rewrite(ctx context.Context, threadID string, edit Edit) (changed int, err error)
	// Erase overwrites what was taken out, also in the search index. Writers go on meanwhile.
	Erase(ctx context.Context) error
}

// An Edit is what [Pruner.Rewrite] does to a thread.
type Edit struct {
	// Change alters an envelope's content. It may be given an envelope more than once,
	// and must leave the thread, the seq, the kind and the key as they are.
	Change func(*envelope.Envelope)
	// Removes marks the thread as Delete does, so that recorders add no more of its past.
	Removes bool
}

// Redact returns the edit that takes out what a recorder does by default, and also
// whatever matches one of secrets.
func Redact(secrets ...*regexp.Regexp) Edit { return Edit{Change: pipeline.Redaction(secrets)} }

// RemovedText stands where [KeepBills] has dropped a text.
const RemovedText = "[removed]"

// KeepBills returns the edit that drops all that was said and done. It keeps what a
// bill is made of and grouped by: tokens, models, times, labels, the folder and the
// repository, and the ids and outcomes that show whether anything is missing.
func KeepBills() Edit { return Edit{Change: dropContent, Removes: true} }

func dropContent(e *envelope.Envelope) {
	if e.Kind == envelope.TokenUsage || e.Kind == envelope.Usage || e.Note == envelope.NoteLabels {
		return
	}
	if e.Text != "" && e.ItemID != "" { // an item that has lost its id is known by its text
		e.Digest = cmp.Or(e.Digest, keys.Digest(keys.Words(e.Text)))
	}
	drop := func(text *string, mark string) {
		if *text != "" {
			*text = mark
			e.Redacted = true
		}
	}
	drop(&e.Text, RemovedText)
	drop(&e.ToolResult, RemovedText)
	drop(&e.ToolInputJSON, "{}")
	e.Unknown = nil

	d := e.Detail()
	e.SetDetail(envelope.Detail{
		Agent: d.Agent, Resumed: d.Resumed, Running: d.Running, Fork: d.Fork, Provider: d.Provider,
		ReasoningEffort: d.ReasoningEffort, Phase: d.Phase, Status: d.Status, ExitCode: d.ExitCode,
		DurationMs: d.DurationMs, ChildThreadIDs: d.ChildThreadIDs, Total: d.Total, ServiceTier: d.ServiceTier,
		Reason: d.Reason, ErrorCode: d.ErrorCode, HTTPStatus: d.HTTPStatus, Repository: d.Repository,
		Unbilled: d.Unbilled, Of: d.Of, Attributed: d.Attributed,
	})
}
