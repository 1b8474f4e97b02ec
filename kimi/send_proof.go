package kimi

import (
	"context"
	"net/url"
	"slices"

	"github.com/steno/steno/receipt"
)

// awaitProof watches an accepted line until its fate is known or ctx ends.
func (s *sender) awaitProof(ctx context.Context) receipt.Receipt {
	latest := s.unseen()
	for pause := polling(); ; {
		r, err := s.look(ctx)
		switch {
		case err == nil && r.Class != receipt.Timeout:
			return r
		case err == nil:
			latest = r
		case ctx.Err() == nil && !overloaded(err):
			return s.receipt.As(receipt.AckUnknown, "the line was accepted, and the server was lost before any proof: "+err.Error())
		}
		if !pause.Sleep(ctx) {
			return latest
		}
	}
}

// look returns the receipt as it stands, which is a timeout while the fate is open.
func (s *sender) look(ctx context.Context) (none receipt.Receipt, _ error) {
	id := s.receipt.ClientID
	var prompts promptList
	if err := s.client.get(ctx, s.path+"/prompts", &prompts); err != nil {
		return none, err
	}
	if slices.ContainsFunc(prompts.Queued, func(p prompt) bool { return p.ID == id }) {
		return s.receipt.As(receipt.Timeout, "the line is queued behind the running turn, and may still arrive"), nil
	}
	var m sessionMessage
	err := s.client.get(ctx, s.path+"/messages/"+url.PathEscape(id), &m)
	switch {
	case err == nil && m.ID == id && m.Role == "user":
		return s.seen(ctx, m, prompts.Active.ID == id)
	case err != nil && !hasCode(err, codeUnknownMessage):
		return none, err
	case s.steered || !s.hasTranscript || prompts.Active.ID == id:
		return s.unseen(), nil
	}
	// To be in no list is no proof of a drop: a prompt is in none while its hooks run.
	page, err := s.latestTurns(ctx, 1)
	if err != nil || page.statusOf(id) != "aborted" {
		return s.unseen(), err
	}
	// It may have begun its turn, and been aborted, since the last look.
	if err := s.client.get(ctx, s.path+"/messages/"+url.PathEscape(id), nil); !hasCode(err, codeUnknownMessage) {
		return s.unseen(), err
	}
	return s.receipt.As(receipt.Refused, "the line was aborted while it was queued"), nil
}

// seen returns the receipt of a line that is the message m.
func (s *sender) seen(ctx context.Context, m sessionMessage, running bool) (none receipt.Receipt, _ error) {
	// A line that a hook blocks is listed too, right after the veto.
	var before messagePage
	if err := s.client.get(ctx, s.path+"/messages?page_size=1&before_id="+url.QueryEscape(m.ID), &before); err != nil {
		return none, err
	}
	if len(before.Items) > 0 && before.Items[0].Metadata.Origin.Blocked {
		return s.blocked(), nil
	}
	r := s.receipt
	if m.Metadata.Origin.InTurn && !running {
		// The proof stands even if the turn cannot be named. A steered line that an
		// abort overtakes begins a turn of its own.
		page, _ := s.latestTurns(ctx, 10)
		r.TurnID = page.turnOf(m.ID)
		if r.TurnID != m.ID {
			return r.As(receipt.DeliveredSteer, ""), nil
		}
	}
	r.TurnID = m.ID
	if s.unloaded {
		return r.As(receipt.DeliveredHeadless, ""), nil
	}
	return r.As(receipt.DeliveredStart, ""), nil
}

func (s *sender) unseen() receipt.Receipt {
	if s.steered {
		return s.receipt.As(receipt.Timeout, "the line waits for the running turn's next step, and may still arrive")
	}
	return s.receipt.As(receipt.Timeout, "the line was accepted, and is not among the session's messages; it may still arrive")
}

// blocked is not safe to retry, because the line stays in the session's history.
func (s *sender) blocked() receipt.Receipt {
	r := s.receipt.As(receipt.Refused, "a hook blocked the line; it is in the session's history, but began no turn")
	r.RetrySafe = false
	return r
}
