package ingest

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"

	"github.com/steno/steno"
	"github.com/steno/steno/access"
	"github.com/steno/steno/envelope"
	"github.com/steno/steno/forward"
	"github.com/steno/steno/internal/keys"
	"github.com/steno/steno/store"
)

// The two ends number a thread differently once either has removed it, or the sender has
// lost its store and recorded the thread again. From then on the server takes the sender's
// envelopes as an import would: it adds the facts that it lacks, under seqs of its own.

// A mergeAck is an ack in the sender's seqs, with where the server's own transcript stands.
type mergeAck struct {
	ack
	Held   int64  `json:"held"`
	TurnID string `json:"turn_id"`
}

// Deliver implements [forward.Destination].
func (c *Client) Deliver(ctx context.Context, t *forward.Transfer) error {
	if t.Held > 0 {
		return c.merge(ctx, t, nil)
	}
	err := c.Server.Deliver(ctx, t)
	if !errors.Is(err, errConflict) && !errors.Is(err, forward.ErrRenumbered) && !errors.Is(err, errDeleted) {
		return err
	}
	t.Delivered = 0
	t.Renumbered = false
	return c.merge(ctx, t, func(server mergeAck) error {
		for e, damage := range t.History(0) {
			if damage != nil || server.Held == 0 || continues(&e, server.TurnID) {
				return damage
			}
		}
		return fmt.Errorf("%w, up to a turn that this store lacks", forward.ErrServerAhead)
	})
}

// continues reports whether e shows that its transcript goes on from one whose latest turn
// is given. Otherwise each has turns of its own, and so a writer of its own.
func continues(e *envelope.Envelope, turnID string) bool {
	return e.Kind == envelope.TurnStarted && (turnID == "" || turnID == e.TurnID) ||
		e.Note == envelope.NoteGap && e.Detail().Reason == keys.ReasonRemoved
}

// merge sends what is not delivered, unless vet, which may be nil, objects to the server's copy.
func (c *Client) merge(ctx context.Context, t *forward.Transfer, vet func(mergeAck) error) error {
	start, err := firstOf(t)
	if err != nil {
		return err
	}
	var server mergeAck
	post := func(ctx context.Context, body []byte) ([]byte, error) {
		data, err := c.post(ctx, mergeRoute+"?thread="+url.QueryEscape(t.Thread.ID), body)
		if err != nil {
			return nil, err
		}
		return data, json.Unmarshal(data, &server)
	}
	if vet != nil {
		asking, cancel := context.WithTimeout(ctx, batches.SendTimeout)
		defer cancel()
		if _, err := post(asking, slices.Concat([]byte("["), start, []byte("]"))); err != nil {
			return err
		}
		if err := vet(server); err != nil {
			return err
		}
	}
	return forward.Over(forward.TransportFunc(func(ctx context.Context, _ string, batch []byte) ([]byte, error) {
		data, err := post(ctx, slices.Concat([]byte("["), start, []byte(","), batch[1:]))
		t.Held = server.Held
		return data, err
	}), batches).Deliver(ctx, t)
}

// firstOf returns the JSON of a thread's session_started, with the labels that it has by now.
// A server that has removed the thread begins it again from that.
func firstOf(t *forward.Transfer) ([]byte, error) {
	for e, err := range t.History(0) {
		if err != nil {
			return nil, err
		}
		stamp(&e, t.Thread.Labels)
		return e.AppendJSON(nil)
	}
	return nil, fmt.Errorf("%w: %s", store.ErrNotFound, t.Thread.ID)
}

// merge adds to a thread the facts of a batch that it lacks.
func (h *Handler) merge(ctx context.Context, token access.Token, threadID string, body []byte) (mergeAck, error) {
	batch, err := decode(threadID, body)
	if err != nil {
		return mergeAck{}, err
	}
	if len(batch) == 0 || batch[0].Kind != envelope.SessionStarted {
		return mergeAck{}, badRequest("a merge begins with the thread's session_started")
	}
	last := batch[len(batch)-1].Seq
	answer := mergeAck{ack: ack{Accepted: last, Persisted: last}}
	next, err := h.position(ctx, threadID)
	removed := errors.Is(err, errRemoved)
	if err != nil && !removed {
		return answer, err
	}
	if err := h.checkOwner(ctx, token, threadID, batch, next > 0 || removed, true); err != nil {
		return answer, err
	}
	if err := h.checkWords(ctx, batch); err != nil {
		return answer, err
	}
	for i := range batch {
		stamp(&batch[i], token.Labels)
		batch[i].Key = cmp.Or(batch[i].Key, fmt.Sprint("seq/", batch[i].Seq))
	}
	rec := steno.New(h.store, &steno.Options{Emit: true, Offline: true, NoEphemeral: true, NoRedact: true})
	unfit := rec.Append(ctx, batch...)
	if err := cmp.Or(rec.Detach(ctx), ctx.Err()); err != nil {
		return answer, err
	}
	if unfit != nil {
		return answer, badRequest("%v", unfit)
	}
	h.count(batch, body)
	t, err := h.store.Thread(ctx, threadID)
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return answer, err
	}
	answer.Held = t.NextSeq
	answer.TurnID = t.TurnID
	return answer, nil
}

// checkWords refuses a batch that has a stored prompt or answer in other words. The ledger
// would take that for a repeat, and so hide a second writer.
func (h *Handler) checkWords(ctx context.Context, batch []envelope.Envelope) error {
	verbatim := func(e *envelope.Envelope) bool {
		return (e.Kind == envelope.UserMessage || e.Kind == envelope.AssistantText) && e.Key != "" && !e.Redacted && !e.Partial && !e.Truncated
	}
	sent := map[string]*envelope.Envelope{}
	for i := range batch {
		if e := &batch[i]; verbatim(e) {
			sent[e.Key] = e
		}
	}
	for stored, err := range h.store.History(ctx, batch[0].ThreadID, 0) {
		if err != nil || len(sent) == 0 {
			return err
		}
		if e := sent[stored.Key]; e != nil && verbatim(&stored) && e.Recovered == stored.Recovered && e.Text != stored.Text {
			return refuse(http.StatusConflict, codeConflict, "it has seq %d in other words", e.Seq)
		}
	}
	return nil
}
