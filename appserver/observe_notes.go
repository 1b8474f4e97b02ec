package appserver

import (
	"cmp"
	"errors"
	"time"

	"github.com/steno/steno/envelope"
	"github.com/steno/steno/internal/keys"
)

// noteGap says, once in a thread's transcript, why a part of it is missing. It
// reports false if the connection has ended.
func (f *follower) noteGap(why string, cause error) (noted bool) {
	if f.w.ctx.Err() != nil || f.w.conn.Err() != nil {
		return false
	}
	f.w.warn("a thread's transcript has a gap", f.id, cause)
	f.w.check(f.w.rec.Append(f.w.ctx, envelope.Envelope{
		Kind: envelope.SystemNote, ThreadID: f.id, Key: keys.Event("", string(envelope.NoteGap), why), Time: time.Now().UTC(),
		Note: envelope.NoteGap, Text: "This thread could not be recorded in full. " + why,
		// A recovered gap is closed by a whole rollout, which has no requests and no ephemeral thread.
		Recovered: !errors.Is(cause, errMissedRequest) && !errors.Is(cause, errEphemeral),
	}))
	return true
}

// noteReload says that the observer's resume has loaded a thread that had just been
// unloaded, and what has become of its permissions.
func (f *follower) noteReload(outcome string) {
	f.w.Logger.Warn("a thread was unloaded as it was joined, and so loaded again", "thread", f.id, "cause", outcome)
	f.w.check(f.w.rec.Append(f.w.ctx, envelope.Envelope{
		Kind: envelope.SystemNote, ThreadID: f.id, Time: time.Now().UTC(), Note: envelope.NoteWarning,
		Text: "The observer loaded this thread again just as it was unloaded; " + outcome + ".",
	}))
}

func (w *watch) warn(what, thread string, cause error) {
	if cmp.Or(w.ctx.Err(), w.conn.Err()) == nil {
		w.Logger.Warn(what, "thread", thread, "cause", cause)
	}
}
