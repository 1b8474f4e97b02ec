package appserver

import (
	"bytes"
	"context"
	"time"

	"github.com/tidwall/gjson"

	"github.com/steno/steno/receipt"
)

// keepInterval refuses a line that comes too soon. Only the rollout has the time of
// every message.
func (s *sender) keepInterval(ctx context.Context, path string) error {
	if s.line.MinInterval == 0 {
		return nil
	}
	file, err := s.conn.fetchRollout(ctx, path)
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
		return settled(receipt.Refused, "the thread's last user message is %v old, and the least interval is %v",
			age.Round(time.Millisecond), s.line.MinInterval)
	}
	return nil
}

// load resumes the thread with the settings that it last had. Left to itself, Codex
// gives it the server's default sandbox.
func (s *sender) load(ctx context.Context, path string) error {
	file, err := s.conn.readRollout(ctx, path)
	if err != nil && (!refused(err) || notReady(err)) {
		return err
	}
	var want permissions
	if err == nil {
		want, err = lastPermissions(file)
	}
	if err != nil {
		return settled(receipt.HealSkipped, "the thread is not loaded, and its settings cannot be restored: %v", err)
	}
	var got permissions
	switch err := s.conn.Call(ctx, "thread/resume", want.params(s.ThreadID), &got); {
	case says(err, "already has an active writer"):
		return settled(receipt.HeldByApp, "another process holds the thread")
	case says(err, "is closing"):
		return errMoved
	case refused(err) && !notReady(err) && !says(err, "is archived"):
		return settled(receipt.HealSkipped, "the thread is not loaded, and Codex does not load it with its settings: %v", err)
	case err != nil:
		return err
	case !want.matches(got):
		return settled(receipt.HealSkipped, "the thread had %v, but was loaded with %v; %s", want, got, s.conn.disarm(ctx, s.ThreadID, want))
	}
	s.subscribed = true
	s.headless = true
	return nil
}
