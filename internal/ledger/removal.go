package ledger

import (
	"time"

	"github.com/steno/steno/envelope"
	"github.com/steno/steno/internal/keys"
)

// removal says that a thread was deleted from the sink, and must not come back.
type removal struct {
	removedAt time.Time
	// recording is whether all traffic is from the past, as that of a replayed capture is.
	recording bool
	// formerLabels are those that this process knew it by. They say whose bill it is.
	formerLabels map[string]string
}

// SetRemoved says when the thread was last deleted: the zero time if it never was.
func (t *Thread) SetRemoved(at time.Time, recording bool) {
	t.removal = removal{removedAt: at, recording: recording}
}

// keepsOut reports whether e would bring back a deleted thread, or a part of its past.
func (t *Thread) keepsOut(e *envelope.Envelope) bool {
	if t.removedAt.IsZero() {
		return false
	}
	if t.next > 0 && e.Kind == envelope.SessionStarted {
		return false
	}
	if t.next == 0 {
		// Merely opening a thread gives these, and is no use of it.
		switch e.Kind {
		case envelope.SessionStarted:
			t.start = new(*e)
			return true
		case envelope.SessionTitle, envelope.Usage, envelope.SessionEnded:
			return true
		}
	}
	billsThePast := keys.IsGap(e.Key) && t.billing.Total == nil
	return billsThePast || (e.Recovered || t.recording) && e.Time.Before(t.removedAt)
}

// beginAfterRemoval starts the transcript again, for a deleted thread that goes on.
func (t *Thread) beginAfterRemoval(at time.Time) {
	start := t.bareStart(at)
	if t.start != nil {
		start = *t.start
		start.Time = at
	}
	detail := start.Detail()
	detail.Resumed = true
	detail.Total = nil // else all that the thread spent before would be billed as a gap
	start.SetDetail(detail)
	t.add(start)

	note := envelope.Envelope{
		Kind: envelope.SystemNote, ThreadID: t.id, Key: keys.Event("", string(envelope.NoteGap), keys.ReasonRemoved), Time: at,
		Note: envelope.NoteGap, Text: "The thread was removed, and is recorded from here on. Its earlier turns and their bill are left out.",
	}
	note.SetDetail(envelope.Detail{Reason: keys.ReasonRemoved})
	t.add(note)
	t.label(t.formerLabels, at)
}
