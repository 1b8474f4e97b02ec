package appserver

import (
	"context"
	"errors"
	"time"

	"github.com/steno/steno/receipt"
)

// prove waits for what becomes of an accepted line, and always returns an [outcome].
func (s *sender) prove(ctx context.Context) error {
	const rarely = 2 * time.Second
	for pause := 20 * time.Millisecond; ; pause = min(2*pause, rarely) {
		if !s.subscribed && s.heard.echo() == "" {
			if thread, _ := s.look(ctx); thread.Status.Type == active {
				if reloaded := s.subscribe(ctx); reloaded != "" && s.heard.echo() == "" {
					s.forgetUnsureTurn()
					return settled(receipt.Timeout, "the line was accepted, and not seen before %s", reloaded)
				}
			}
		}
		if end := s.judge(ctx); end != nil {
			return end
		}
		switch {
		case ctx.Err() != nil:
			s.forgetUnsureTurn()
			if errors.Is(ctx.Err(), context.Canceled) {
				return settled(receipt.Timeout, "the line was accepted, and the send was cancelled before it was seen; it may still arrive")
			}
			return settled(receipt.Timeout, "the line was accepted, and %v before it was seen; it may still arrive", context.Cause(ctx))
		case s.conn.Err() != nil:
			s.forgetUnsureTurn()
			return settled(receipt.AckUnknown, "the line was accepted, and not seen before the connection ended: %v", s.conn.Err())
		}
		select {
		case <-s.heard.stirred:
		case <-time.After(pause): // history lags, and nothing says when it has caught up
		case <-s.conn.Done():
		case <-ctx.Done():
		}
	}
}

// forgetUnsureTurn drops the id that a start was given, which on Codex 0.147 may be
// that of no turn.
func (s *sender) forgetUnsureTurn() {
	if !s.steered {
		s.TurnID = ""
	}
}

// judge returns the outcome, or nil if there is no evidence yet.
func (s *sender) judge(ctx context.Context) error {
	echo := s.heard.echo()
	if s.steered && echo == s.TurnID && echo != "" {
		return s.delivered(echo, true)
	}
	// Asked first, so that a history without the line is the later evidence.
	swallowed := echo == "" && s.swallowed(ctx)
	turns, err := s.recentTurns(ctx)
	echo = s.heard.echo()
	var interrupted bool
	for _, turn := range turns {
		if has, joined := turn.find(s.ClientID); has || turn.ID == echo {
			return s.delivered(turn.ID, joined)
		}
		// A turn that only seems interrupted has no time.
		interrupted = interrupted || turn.ID == s.TurnID && turn.Status == "interrupted" && turn.CompletedAt != 0
	}
	switch {
	case echo != "":
		return s.delivered(echo, s.TurnID != "" && echo != s.TurnID)
	case err == nil && interrupted:
		s.TurnID = ""
		return settled(receipt.Refused, "the turn was interrupted before it took the line, and Codex has discarded it")
	case err == nil && swallowed:
		s.TurnID = ""
		return settled(receipt.Refused, "a review or a compaction had just begun, and Codex has dropped the line")
	}
	return nil
}

func (s *sender) delivered(turn string, joined bool) error {
	class := receipt.DeliveredStart
	if joined || s.steered && turn == s.TurnID {
		class = receipt.DeliveredSteer
	} else if s.headless {
		class = receipt.DeliveredHeadless
	}
	s.TurnID = turn
	return &outcome{class: class}
}

// swallowed reports whether a start has met a review or a compaction on Codex
// 0.147, whose only sign of that is a failed thread with the turn still running.
func (s *sender) swallowed(ctx context.Context) bool {
	if s.steered {
		return false
	}
	if thread, _ := s.look(ctx); thread.Status.Type != "systemError" {
		return false
	}
	running, _ := s.running(ctx)
	return running != "" && unsteerable(s.steerNothing(ctx, running))
}

// A pastTurn is what a sender reads of an entry of thread/turns/list.
type pastTurn struct {
	ID, Status  string
	CompletedAt int64
	Items       []struct{ Type, ClientID string }
}

// find reports whether the turn has the message, and whether it had begun without it.
func (t *pastTurn) find(clientID string) (has, joined bool) {
	for _, item := range t.Items {
		if item.Type == "userMessage" && item.ClientID == clientID {
			return true, joined
		}
		joined = joined || item.Type == "userMessage" || item.Type == "agentMessage"
	}
	return false, joined
}

// recentTurns lists the turns back to the one that was given the line, or the one
// before it. Their ids sort by time.
func (s *sender) recentTurns(ctx context.Context) (turns []pastTurn, err error) {
	params := object{"threadId": s.ThreadID, "sortDirection": "desc", "limit": 2, "itemsView": "full"}
	for {
		var page struct {
			Data       []pastTurn
			NextCursor string
		}
		err := s.conn.Call(ctx, "thread/turns/list", params, &page)
		turns = append(turns, page.Data...)
		if err != nil || len(page.Data) == 0 || page.NextCursor == "" || turns[len(turns)-1].ID <= s.TurnID {
			return turns, err
		}
		params["cursor"] = page.NextCursor
	}
}
