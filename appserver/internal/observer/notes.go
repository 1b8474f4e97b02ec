package observer

import (
	"cmp"
	"errors"
	"time"

	"github.com/steno/steno/appserver/internal/heal"
	"github.com/steno/steno/envelope"
)

// noteGap says, once in a thread's transcript, why a part of it is missing. It
// reports false if the connection has ended.
func (f *follower) noteGap(why string, cause error) (noted bool) {
	if f.c.ctx.Err() != nil || f.c.conn.Err() != nil {
		return false
	}
	f.c.warn("a thread's transcript has a gap", f.id, cause)
	gap := heal.Gap(f.id, why, "This thread could not be recorded in full. "+why, time.Now())
	// A rollout has no requests and no ephemeral thread, so it cannot close those gaps.
	gap.Recovered = !errors.Is(cause, errMissedRequest) && !errors.Is(cause, errEphemeral)
	f.c.check(f.c.rec.Append(f.c.ctx, gap))
	return true
}

// noteReload says that the observer's resume has loaded a thread that had just been
// unloaded, and what has become of its permissions.
func (f *follower) noteReload(outcome string) {
	f.c.Logger.Warn("a thread was unloaded as it was joined, and so loaded again", "thread", f.id, "cause", outcome)
	f.c.check(f.c.rec.Append(f.c.ctx, envelope.Envelope{
		Kind: envelope.SystemNote, ThreadID: f.id, Time: time.Now().UTC(), Note: envelope.NoteWarning,
		Text: "The observer loaded this thread again just as it was unloaded; " + outcome + ".",
	}))
}

func (c *connection) warn(what, thread string, cause error) {
	if cmp.Or(c.ctx.Err(), c.conn.Err()) == nil {
		c.Logger.Warn(what, "thread", thread, "cause", cause)
	}
}
