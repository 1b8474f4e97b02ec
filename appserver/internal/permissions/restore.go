package permissions

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/tidwall/gjson"

	"github.com/steno/steno/appserver/internal/rpc"
)

// UndoReload gives a thread back its permissions, and says how that went. It is for a
// resume that was meant only to subscribe, but came just after the thread was unloaded,
// and so loaded it with Codex's defaults. unloaded is by the server's clock.
func UndoReload(ctx context.Context, c *rpc.Conn, resumed json.RawMessage, unloaded time.Time) string {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), rpc.DefaultCallTimeout)
	defer cancel()
	id := gjson.GetBytes(resumed, "thread.id").Str
	var got Set
	_ = json.Unmarshal(resumed, &got) // what is not understood matches nothing
	file, err := c.ReadRollout(ctx, gjson.GetBytes(resumed, "thread.path").Str)
	// Newer Codex has recorded the defaults by now, as if they were the thread's choice.
	want, unknown := Last(rowsBefore(file, unloaded))
	if err = cmp.Or(err, unknown); err != nil {
		got.ApprovalPolicy = cmp.Or[any](want.ApprovalPolicy, "untrusted")
		got.ApprovalsReviewer = "user"
		return fmt.Sprintf("its permissions cannot be restored (%v); %s", err, MakeReadOnly(ctx, c, id, got))
	}
	if !want.Matches(got) {
		got, err = reload(ctx, c, id, want)
	}
	if err != nil || !want.Matches(got) {
		return fmt.Sprintf("it did not get back %v; %s", want, MakeReadOnly(ctx, c, id, want))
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

// MakeReadOnly makes a thread read-only that was loaded with the wrong settings, since no
// call unloads it, and says how that went. The rest of its settings are those of p.
func MakeReadOnly(ctx context.Context, c *rpc.Conn, id string, p Set) string {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
	defer cancel()
	p.Sandbox = sandboxPolicy{Type: sandboxReadOnly}
	p.profile = nil
	got, err := reload(ctx, c, id, p)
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
func reload(ctx context.Context, c *rpc.Conn, id string, p Set) (got Set, err error) {
	if err := c.Call(ctx, "thread/unsubscribe", rpc.Object{"threadId": id}, nil); err != nil {
		return got, err
	}
	err = c.Call(ctx, "thread/resume", p.ResumeParams(id), &got)
	return got, err
}
