package sender

import (
	"bytes"
	"context"
	"time"

	"github.com/tidwall/gjson"

	"github.com/steno/steno/appserver/internal/permissions"
	"github.com/steno/steno/appserver/internal/rpc"
	"github.com/steno/steno/receipt"
)

// keepInterval refuses a line that comes too soon. Only the rollout has the time of
// every message.
func (s *sender) keepInterval(ctx context.Context, path string) error {
	if s.line.MinInterval == 0 {
		return nil
	}
	file, err := s.conn.ReadRollout(ctx, path)
	if err != nil {
		return err
	}
	var last time.Time
	for row := range bytes.Lines(file) {
		kind := gjson.GetBytes(row, "payload.type").Str
		if kind == "user_message" || kind == "item_completed" && gjson.GetBytes(row, "payload.item.type").Str == "UserMessage" {
			last = gjson.GetBytes(row, "timestamp").Time()
		}
	}
	if age := time.Since(last); age < s.line.MinInterval {
		return outcomef(receipt.Refused, "the thread's last user message is %v old, and the least interval is %v",
			age.Round(time.Millisecond), s.line.MinInterval)
	}
	return nil
}

// load resumes the thread with the settings that it last had. Left to itself, Codex
// gives it the server's default sandbox.
func (s *sender) load(ctx context.Context, path string) error {
	file, err := s.conn.ReadRollout(ctx, path)
	if err != nil && (!rpc.Refused(err) || rpc.NotReady(err)) {
		return err
	}
	var want permissions.Set
	if err == nil {
		want, err = permissions.Last(file)
	}
	if err != nil {
		return outcomef(receipt.HealSkipped, "the thread is not loaded, and its settings cannot be restored: %v", err)
	}
	var got permissions.Set
	switch err := s.conn.Call(ctx, "thread/resume", want.ResumeParams(s.ThreadID), &got); {
	case rpc.Says(err, "already has an active writer"):
		return outcomef(receipt.HeldByApp, "another process holds the thread")
	case rpc.Says(err, "is closing"):
		return errMoved
	case rpc.Refused(err) && !rpc.NotReady(err) && !rpc.Says(err, "is archived"):
		return outcomef(receipt.HealSkipped, "the thread is not loaded, and Codex does not load it with its settings: %v", err)
	case err != nil:
		return err
	case !want.Matches(got):
		return outcomef(receipt.HealSkipped, "the thread had %v, but was loaded with %v; %s", want, got, permissions.MakeReadOnly(ctx, s.conn, s.ThreadID, want))
	}
	s.subscribed = true
	s.headless = true
	return nil
}
