package appserver

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/tidwall/gjson"
)

// undoReload gives a thread back its permissions, and says how that went. It is for a
// resume that was meant only to subscribe, but came just after the thread was unloaded,
// and so loaded it with Codex's defaults. unloaded is by the server's clock.
func (c *Conn) undoReload(ctx context.Context, resumed json.RawMessage, unloaded time.Time) string {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), c.timeout)
	defer cancel()
	id := gjson.GetBytes(resumed, "thread.id").Str
	var got permissions
	_ = json.Unmarshal(resumed, &got) // what is not understood matches nothing
	file, err := c.fetchRollout(ctx, gjson.GetBytes(resumed, "thread.path").Str)
	// Newer Codex has recorded the defaults by now, as if they were the thread's choice.
	want, unknown := lastPermissions(rowsBefore(file, unloaded))
	if err = cmp.Or(err, unknown); err != nil {
		got.ApprovalPolicy = cmp.Or[any](want.ApprovalPolicy, "untrusted")
		got.ApprovalsReviewer = "user"
		return fmt.Sprintf("its permissions cannot be restored (%v); %s", err, c.disarm(ctx, id, got))
	}
	if !want.matches(got) {
		got, err = c.reload(ctx, id, want)
	}
	if err != nil || !want.matches(got) {
		return fmt.Sprintf("it did not get back %v; %s", want, c.disarm(ctx, id, want))
	}
	return "it has the permissions that it had"
}

// rowsBefore returns the rows of a rollout that are older than a time.
func rowsBefore(file []byte, limit time.Time) []byte {
	size := 0
	for row := range bytes.Lines(file) {
		if !gjson.GetBytes(row, "timestamp").Time().Before(limit) {
			break
		}
		size += len(row)
	}
	return file[:size]
}

// emittedAt returns when the server sent a notification, or else the present time.
func emittedAt(message []byte) time.Time {
	if ms := gjson.GetBytes(message, "emittedAtMs").Int(); ms > 0 {
		return time.UnixMilli(ms)
	}
	return time.Now()
}

// disarm makes a thread read-only that was loaded with the wrong settings, since no
// call unloads it, and says how that went. The rest of its settings are those of p.
func (c *Conn) disarm(ctx context.Context, id string, p permissions) string {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), exitDelay)
	defer cancel()
	p.Sandbox = sandboxPolicy{Type: sandboxReadOnly}
	p.profile = nil
	got, err := c.reload(ctx, id, p)
	switch {
	case err != nil:
		return "it could not be made read-only: " + err.Error()
	case got.Sandbox.Type != sandboxReadOnly:
		return fmt.Sprintf("it keeps %v, as another client is using it", got)
	}
	return "it is left read-only"
}

// reload asks for a loaded thread with other permissions, and returns those that it then
// has. Codex grants them only if the thread is idle and no other client is subscribed.
func (c *Conn) reload(ctx context.Context, id string, p permissions) (got permissions, err error) {
	if err := c.Call(ctx, "thread/unsubscribe", object{"threadId": id}, nil); err != nil {
		return got, err
	}
	err = c.Call(ctx, "thread/resume", p.params(id), &got)
	return got, err
}
