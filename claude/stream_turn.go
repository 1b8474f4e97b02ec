package claude

import (
	"cmp"
	"context"
	"time"

	"github.com/steno/steno"
	"github.com/steno/steno/envelope"
)

// A turn has its prompt's id. A stream lacks that if it does not repeat prompts, unless the
// host gave the prompt an id of its own.

// ensureTurn begins a turn whose prompt the stream has not repeated.
func (h *streamSession) ensureTurn(l line) {
	t := h.main()
	if t.Turn != nil {
		return
	}
	known := cmp.Or(l.str("user_message_uuid"), t.Command, h.run, h.storedTurn)
	t.beginTurn(cmp.Or(known, l.str("uuid")))
	if known == "" {
		t.note(t.Turn.ID, noteNoPrompt, t.Turn.ID, "Claude Code's stream has neither this turn's prompt nor its id, as without "+
			"--replay-user-messages. An import of its files adds the prompt as a turn of its own.")
	}
	h.run = ""
	h.storedTurn = ""
	h.addRetries()
}

// lacksPrompt reports whether l may begin a turn that the stream has no id for.
func (h *streamSession) lacksPrompt(l line) bool {
	t := h.Threads[""]
	fromModel := l.str("type") == "assistant" || l.str("api_message_id") != ""
	return fromModel && (t == nil || t.Turn == nil) && cmp.Or(l.str("user_message_uuid"), l.str("parent_tool_use_id"), h.run) == ""
}

// promptLead is how long before a stream tells of an input its line in the file may be dated.
const promptLead = 2 * time.Second

// findStoredTurn looks for the present turn among those that a reader of the files has stored:
// it began with the latest input, and had not ended before that.
func (h *streamSession) findStoredTurn(ctx context.Context, rec *steno.Recorder) error {
	h.storedTurn = ""
	for e, err := range rec.History(ctx, h.ID, 0) {
		switch {
		case err != nil:
			return err
		case !e.Recovered || h.began.IsZero() || e.Time.After(h.Now):
		case e.Kind == envelope.TurnStarted && e.Time.After(h.began.Add(-promptLead)):
			h.storedTurn = e.TurnID
		case e.Kind == envelope.TurnEnded && e.TurnID == h.storedTurn && e.Time.Before(h.began):
			h.storedTurn = ""
		}
	}
	return nil
}
