package appserver

import (
	"context"

	"github.com/steno/steno/appserver/internal/permissions"
	"github.com/steno/steno/appserver/internal/rpc"
)

// ResumeThread loads a stored thread. Its bill comes from Codex's running totals,
// which leave out reviews and server-side compaction.
//
// The thread gets back the approval policy and the sandbox or profile that it last
// had, where Codex would give it the defaults. opts wins over either, also through
// "config" among its Params. If one that opts does not name cannot be restored, the
// error wraps [ErrPermissions]. A granular policy and a custom profile can be restored
// only with the experimental API.
func (c *Conn) ResumeThread(ctx context.Context, id string, opts *ThreadOptions) (*Thread, error) {
	return c.continueThread(ctx, "thread/resume", id, orZero(opts))
}

// ForkThread starts a new thread with the history and the permissions of a stored one,
// by the rules of [Conn.ResumeThread]. It is billed like a resumed thread, and only for
// its own turns.
func (c *Conn) ForkThread(ctx context.Context, id string, opts *ThreadOptions) (*Thread, error) {
	return c.continueThread(ctx, "thread/fork", id, orZero(opts))
}

func (c *Conn) continueThread(ctx context.Context, method, id string, o ThreadOptions) (*Thread, error) {
	return c.loadThread(ctx, method, o, func(params rpc.Object) (permissions.Loaded, error) {
		return permissions.Continue(ctx, c.wire, method, id, params)
	})
}
