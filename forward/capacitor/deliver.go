package capacitor

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/steno/steno/envelope"
	"github.com/steno/steno/forward"
	"github.com/steno/steno/store"
)

const (
	// batchBytes leaves room for the call around a batch in a stock hub's 32 KiB.
	batchBytes = 30 << 10
	// maxDrops is how often in a row the hub may drop the connection at one oversized
	// envelope. It does not say that the size is why.
	maxDrops = 3
	// maxThreads bounds the threads that are remembered between deliveries.
	maxThreads = 256
)

// A thread is what the client remembers of one that is running.
type thread struct {
	view
	// drops counts the connections lost in a row at an oversized envelope.
	drops int
}

// A session is how far a thread is bound on the server. The follower keeps it.
type session struct {
	Claimed bool `json:"claimed,omitempty"`
	// Ownership is the claim's token, until the launch is confirmed.
	Ownership json.RawMessage `json:"ownership,omitempty"`
	// EndedAt is how many envelopes the thread had when its end was sent.
	EndedAt int64 `json:"ended_at,omitempty"`
}

// agentID is the same in every process, so that a restart takes over its own binding.
func agentID(threadID string) string {
	sum := sha256.Sum256([]byte(threadID))
	return hex.EncodeToString(sum[:16])
}

// Deliver implements [forward.Destination].
func (c *Client) Deliver(ctx context.Context, t *forward.Transfer) error {
	if t.Renumbered {
		return forward.ErrRenumbered
	}
	var s session
	_ = json.Unmarshal(t.State, &s) // there may be none
	save := func() { t.State, _ = json.Marshal(s) }
	if s.EndedAt == t.Thread.NextSeq {
		return nil
	}
	l, err := c.connect(ctx)
	if err != nil {
		return err
	}
	if err := l.bind(ctx, t, &s); err != nil {
		return err
	}
	save()
	t.Advance(t.Delivered)

	th := c.thread(t.Thread.ID)
	if err := th.scan(t); err != nil {
		return err
	}
	shown := *t
	shown.History = th.history(t)
	if err := c.server(l, th).Deliver(ctx, &shown); err != nil {
		return err
	}
	if err := l.confirm(ctx, &t.Thread, &s); err != nil {
		return err
	}
	if th.endsAt == t.Thread.NextSeq {
		s.EndedAt = th.endsAt
		l.endSession(ctx, &t.Thread)
	}
	save()
	if !t.Thread.Running() {
		c.forget(t.Thread.ID)
	}
	return nil
}

// Relay implements [forward.Relay].
func (c *Client) Relay(ctx context.Context, threadID string, snapshots []envelope.Envelope) error {
	l, err := c.connect(ctx)
	if err != nil {
		return err
	}
	if _, bound := l.bound.Load(threadID); !bound {
		return nil
	}
	return c.server(l, new(thread)).Relay(ctx, threadID, snapshots)
}

func (c *Client) thread(id string) *thread {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.threads[id] == nil {
		if len(c.threads) >= maxThreads {
			clear(c.threads)
		}
		c.threads[id] = new(thread)
	}
	return c.threads[id]
}

func (c *Client) forget(id string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.threads, id)
}

// server returns the hub as a server that acks the batches of a thread that is bound on l.
func (c *Client) server(l *link, th *thread) *forward.Server {
	send := func(ctx context.Context, threadID string, batch []byte) ([]byte, error) {
		oversized := len(batch) > batchBytes
		if oversized {
			c.oversized.Lock()
			defer c.oversized.Unlock()
		}
		alive := l.ctx.Err() == nil
		var ack json.RawMessage
		err := l.call(ctx, &ack, "AcpSessionEvents", agentID(threadID), threadID, json.RawMessage(batch))
		switch {
		case !oversized || !alive:
		case err == nil:
			th.drops = 0
		case l.ctx.Err() != nil && ctx.Err() == nil:
			th.drops++
			if th.drops >= maxDrops {
				return nil, fmt.Errorf("%w: the hub closes the connection at it", forward.ErrTooLarge)
			}
		}
		return ack, err
	}
	return forward.Over(forward.TransportFunc(send), &forward.Options{BatchBytes: batchBytes})
}

var errNotBound = fmt.Errorf("%w: the thread has ended there, or is bound to another daemon", forward.ErrRejected)

// bind registers a thread's agent on the link, and binds the thread to it.
func (l *link) bind(ctx context.Context, t *forward.Transfer, s *session) error {
	th, agent := &t.Thread, agentID(t.Thread.ID)
	if _, bound := l.bound.Load(th.ID); bound {
		return nil
	}
	err := l.call(ctx, nil, "AgentRegistered", map[string]any{
		"agent_id": agent, "prompt": th.Prompt, "model": th.Model, "effort": nil, "repo_path": th.Cwd, "runtime_transport": "app-server",
	})
	if err != nil {
		return err
	}
	var claim struct {
		Outcome   int             `json:"outcome"`
		Ownership json.RawMessage `json:"ownership_token"`
		Accepted  *int64          `json:"accepted_seq"`
	}
	if !s.Claimed {
		err = l.call(ctx, &claim, "AcpSessionSourceClaim", agent, th.ID)
	}
	refused, _ := errors.AsType[*hubError](err)
	if s.Claimed || refused != nil && strings.Contains(refused.text, "does not exist") {
		err = l.call(ctx, &claim.Outcome, "AcpSessionStarted", agent, cmp.Or(th.Agent, "codex"), th.ID, th.Cwd, th.Model, nil)
	}
	if err != nil {
		return err
	}
	if claim.Outcome != 0 {
		return errNotBound
	}
	if claim.Accepted != nil {
		s.Claimed = true
		s.Ownership = claim.Ownership
		t.Delivered = min(*claim.Accepted+1, th.NextSeq)
	}
	l.bound.Store(th.ID, agent)
	if th.Running() {
		return l.setStatus(ctx, th, "Running")
	}
	return nil
}

// confirm confirms a claim once the thread's first turn has begun.
func (l *link) confirm(ctx context.Context, t *store.Thread, s *session) error {
	if s.Ownership == nil || t.TurnID == "" {
		return nil
	}
	const superseded = 2
	var outcome int
	if err := l.call(ctx, &outcome, "ConfirmSessionLaunch", t.ID, s.Ownership); err != nil {
		return err
	}
	s.Ownership = nil // every outcome is final
	if outcome == superseded {
		return errNotBound
	}
	return nil
}

func (l *link) setStatus(ctx context.Context, t *store.Thread, status string) error {
	return l.call(ctx, nil, "AgentStatusChanged", map[string]any{"agent_id": agentID(t.ID), "status": status, "session_id": t.ID})
}

// endSession is told once and not again: the server has the session_ended, and would refuse
// to bind the thread for a second try.
func (l *link) endSession(ctx context.Context, t *store.Thread) {
	status := "Completed"
	if t.TurnEnd == envelope.Failed {
		status = "Failed"
	}
	_ = l.setStatus(ctx, t, status)
	_ = l.call(ctx, nil, "EndAgentSession", agentID(t.ID), "agent_exited")
	_ = l.call(ctx, nil, "AgentUnregistered", map[string]any{"agent_id": agentID(t.ID)})
	l.bound.Delete(t.ID)
}
