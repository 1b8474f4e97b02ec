package kimi

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"time"
)

// prepare finds the server, and returns nil if the line should go to it. It sends nothing.
func (s *sender) prepare(ctx context.Context) (err error) {
	s.client, err = connect(ctx, &s.opts.Discover)
	if err != nil {
		return err
	}
	var session struct {
		ID       string `json:"id"`
		Archived bool   `json:"archived"`
	}
	switch err := s.client.get(ctx, s.path, &session); {
	case hasCode(err, codeUnknownSession), err == nil && session.ID != s.line.ThreadID:
		return refusal(fmt.Sprintf("the server has no session %q", s.line.ThreadID))
	case err != nil:
		return err
	case session.Archived:
		// The server would run the line, where nobody looks.
		return refusal("the session is archived; restore it first")
	}

	// This comes before any request that loads the session.
	page, err := s.latestTurns(ctx, 1)
	if e, ok := errors.AsType[*apiError](err); err != nil && (!ok || e.Status != http.StatusNotFound) {
		return err
	}
	s.hasTranscript = err == nil
	s.unloaded = s.unloaded || err == nil && page.Seq == nil

	var status struct {
		Model string `json:"model"`
	}
	if err := s.client.get(ctx, s.path+"/status", &status); err != nil {
		return err
	}
	if status.Model == "" {
		// The server would list the line as a message, and then fail its turn.
		return refusal("the session has no model configured; choose one for it in Kimi Code")
	}
	if s.line.MinInterval == 0 {
		return nil
	}
	last, err := s.lastUserMessage(ctx, time.Now().Add(-s.line.MinInterval))
	if age := time.Since(last); err == nil && age < s.line.MinInterval {
		return refusal(fmt.Sprintf("the last user message is %v old, and the minimum interval is %v",
			age.Round(time.Millisecond), s.line.MinInterval))
	}
	return err
}

// lastUserMessage returns when a user last said something, be it still queued.
// It looks no further back than since, and returns zero if it finds nothing.
func (s *sender) lastUserMessage(ctx context.Context, since time.Time) (last time.Time, _ error) {
	var prompts promptList
	if err := s.client.get(ctx, s.path+"/prompts", &prompts); err != nil {
		return last, err
	}
	for _, p := range append(prompts.Queued, prompts.Active) {
		if p.CreatedAt.After(last) {
			last = p.CreatedAt.Time
		}
	}
	if last.After(since) {
		return last, nil
	}
	for query := "?page_size=100"; ; {
		var page messagePage
		if err := s.client.get(ctx, s.path+"/messages"+query, &page); err != nil {
			return last, err
		}
		for _, m := range page.Items {
			if m.byUser() {
				return m.CreatedAt.Time, nil
			}
			if m.CreatedAt.Before(since) {
				return last, nil
			}
			query = "?page_size=100&before_id=" + url.QueryEscape(m.ID)
		}
		if !page.HasMore || len(page.Items) == 0 {
			return last, nil
		}
	}
}
