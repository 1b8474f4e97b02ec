package sender

import (
	"context"
	"errors"
	"time"

	"github.com/steno/steno/appserver/internal/rpc"
	"github.com/steno/steno/internal/backoff"
	"github.com/steno/steno/receipt"
)

// prove waits for what becomes of an accepted line, and always returns an [outcome].
func (s *sender) prove(ctx context.Context) error {
	pause := backoff.Wait{Next: 20 * time.Millisecond, Limit: 2 * time.Second}
	for {
		if !s.subscribed && s.events.echo() == "" {
			if thread, _ := s.readStatus(ctx); thread.Status.Type == rpc.Active {
				if reloaded := s.subscribe(ctx); reloaded != "" && s.events.echo() == "" {
					s.forgetUnsureTurn()
					return outcomef(receipt.Timeout, "the line was accepted, and not seen before %s", reloaded)
				}
			}
		}
		if end := s.checkEvidence(ctx); end != nil {
			return end
		}
		switch {
		case ctx.Err() != nil:
			s.forgetUnsureTurn()
			if errors.Is(ctx.Err(), context.Canceled) {
				return outcomef(receipt.Timeout, "the line was accepted, and the send was cancelled before it was seen; it may still arrive")
			}
			return outcomef(receipt.Timeout, "the line was accepted, and %v before it was seen; it may still arrive", context.Cause(ctx))
		case s.conn.Err() != nil:
			s.forgetUnsureTurn()
			return outcomef(receipt.AckUnknown, "the line was accepted, and not seen before the connection ended: %v", s.conn.Err())
		}
		select {
		case <-s.events.news:
		case <-time.After(pause.Step()): // history lags, and nothing says when it has caught up
		case <-s.conn.Context().Done():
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

// checkEvidence returns the outcome, or nil if there is no evidence yet.
func (s *sender) checkEvidence(ctx context.Context) error {
	echo := s.events.echo()
	if s.steered && echo == s.TurnID && echo != "" {
		return s.delivered(echo, true)
	}
	// Asked first, so that a history without the line is the later evidence.
	dropped := echo == "" && s.droppedByReview(ctx)
	turns, err := s.recentTurns(ctx)
	echo = s.events.echo()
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
		return outcomef(receipt.Refused, "the turn was interrupted before it took the line, and Codex has discarded it")
	case err == nil && dropped:
		s.TurnID = ""
		return outcomef(receipt.Refused, "a review or a compaction had just begun, and Codex has dropped the line")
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

// droppedByReview reports whether a start has met a review or a compaction on Codex
// 0.147, whose only sign of that is a failed thread with the turn still running.
func (s *sender) droppedByReview(ctx context.Context) bool {
	if s.steered {
		return false
	}
	if thread, _ := s.readStatus(ctx); thread.Status.Type != "systemError" {
		return false
	}
	running, _ := s.running(ctx)
	return running != "" && rpc.Unsteerable(s.steerNothing(ctx, running))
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
	params := rpc.Object{"threadId": s.ThreadID, "sortDirection": "desc", "limit": 2, "itemsView": "full"}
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
