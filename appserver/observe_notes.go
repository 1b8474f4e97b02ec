package appserver

import (
	"cmp"
	"encoding/json"
	"fmt"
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
	}))
	return true
}

// noteReload says that the observer's resume has loaded a thread that had just been
// unloaded, which gives it Codex's default permissions.
func (f *follower) noteReload(resumed json.RawMessage) {
	var now permissions
	_ = json.Unmarshal(resumed, &now) // the warning is due whatever they are
	cause := fmt.Errorf("it now has %v", now)
	f.w.Logger.Warn("a thread was unloaded as it was joined, and loading it again may have widened its permissions", "thread", f.id, "cause", cause)
	f.w.check(f.w.rec.Append(f.w.ctx, envelope.Envelope{
		Kind: envelope.SystemNote, ThreadID: f.id, Time: time.Now().UTC(), Note: envelope.NoteWarning,
		Text: "The observer loaded this thread again just as it was unloaded, which may have widened its permissions: " + cause.Error() + ".",
	}))
}

func (w *watch) warn(what, thread string, cause error) {
	if cmp.Or(w.ctx.Err(), w.conn.Err()) == nil {
		w.Logger.Warn(what, "thread", thread, "cause", cause)
	}
}
