package pipeline

import (
	"bytes"
	"encoding/json"
	"regexp"

	"github.com/steno/steno/envelope"
	"github.com/steno/steno/internal/jsontext"
	"github.com/steno/steno/internal/keys"
	"github.com/steno/steno/redact"
)

// A redactor takes the secrets out of envelopes: first by the user's function, so that
// it sees what the source gave, and then by pattern.
type redactor struct {
	function func(*envelope.Envelope)
	patterns *redact.Redactor
	// byUser is whether it can change more than [keys.Words] does.
	byUser bool
}

func newRedactor(opts *Options) redactor {
	return redactor{
		function: opts.Redact, patterns: Patterns(opts.NoRedact, opts.Secrets),
		byUser: opts.Redact != nil || len(opts.Secrets) > 0,
	}
}

// Patterns returns what [Options.NoRedact] and [Options.Secrets] ask for, or nil for nothing.
func Patterns(noRedact bool, secrets []*regexp.Regexp) *redact.Redactor {
	switch {
	case !noRedact:
		return redact.New(secrets...)
	case len(secrets) > 0:
		return redact.Only(secrets...)
	}
	return nil
}

// Redaction returns what a pipeline does to each envelope by default, with secrets as
// its [Options.Secrets]. It is for envelopes that are stored already.
func Redaction(secrets []*regexp.Regexp) func(*envelope.Envelope) {
	r := newRedactor(&Options{Secrets: secrets})
	return r.apply
}

func (r *redactor) apply(e *envelope.Envelope) {
	if e.Note == envelope.NoteLabels {
		return // they decide who may read the thread
	}
	given := e.Text
	if r.function != nil {
		r.applyFunction(e)
	}
	if r.patterns != nil {
		r.applyPatterns(e)
	}
	// An item that has lost its id is known by its text, so it must stay known without it.
	if r.byUser && e.Text != given && e.ItemID != "" && !e.Ephemeral && e.Digest == "" {
		if words := keys.Words(given); words != keys.Words(e.Text) {
			e.Digest = keys.Digest(words)
		}
	}
}

// applyFunction lets the user's function change e's content, and nothing else.
func (r *redactor) applyFunction(e *envelope.Envelope) {
	changed := *e
	changed.Details = bytes.Clone(e.Details)
	r.function(&changed)
	e.Redacted = e.Redacted || changed.Redacted
	e.Truncated = e.Truncated || changed.Truncated
	e.Time = changed.Time
	e.Text = changed.Text
	e.ThinkingEncrypted = changed.ThinkingEncrypted
	e.ToolName = changed.ToolName
	e.ToolKind = changed.ToolKind
	e.ToolInputJSON = changed.ToolInputJSON
	e.ToolResult = changed.ToolResult
	e.ToolIsError = changed.ToolIsError
	e.Cwd = changed.Cwd
	e.RawSessionID = changed.RawSessionID
	e.SessionMode = changed.SessionMode
	e.ContextUsedTokens = changed.ContextUsedTokens
	e.ContextWindowTokens = changed.ContextWindowTokens
	e.Unknown = changed.Unknown
	if e.Kind == envelope.TokenUsage {
		return
	}
	e.Model = changed.Model
	e.Empty = changed.Empty
	if e.Kind != envelope.Usage && e.Kind != envelope.SessionStarted { // their details identify a bill
		e.Details = changed.Details
	}
}

func (r *redactor) applyPatterns(e *envelope.Envelope) {
	if e.Kind == envelope.TokenUsage || e.Kind == envelope.Usage {
		return
	}
	text, document := r.patterns.Text, r.patterns.JSON
	switch {
	case e.Ephemeral:
		text = r.patterns.Snapshot
		document = r.patterns.SnapshotJSON
	case e.Partial || e.Truncated:
		text = r.patterns.Cut
	}
	clean := func(given string, how func(string) string) string {
		if given == "" {
			return ""
		}
		cleaned := how(given)
		// A snapshot that merely holds back its end is not redacted.
		if cleaned != given && (!e.Ephemeral || len(redact.BeforeMark(cleaned)) < len(cleaned)) {
			e.Redacted = true
		}
		return cleaned
	}
	cleanRaw := func(given json.RawMessage) json.RawMessage {
		if cleaned := clean(jsontext.String(given), document); cleaned != jsontext.String(given) {
			return json.RawMessage(cleaned)
		}
		return given
	}
	cleanText := func(given string, member envelope.Members) string {
		cleaned := clean(given, text)
		if cleaned == "" && given != "" { // all of it is held back
			e.Empty |= member
		}
		return cleaned
	}
	e.Text = cleanText(e.Text, envelope.MemberText)
	e.ToolResult = cleanText(e.ToolResult, envelope.MemberToolResult)
	e.Cwd = clean(e.Cwd, r.patterns.Text)
	e.ToolName = clean(e.ToolName, r.patterns.Text)
	e.ToolInputJSON = clean(e.ToolInputJSON, document)
	e.Details = cleanRaw(e.Details)
	e.Unknown = cleanRaw(e.Unknown)
}
