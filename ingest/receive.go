package ingest

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"net/http"
	"slices"
	"unicode/utf8"

	"github.com/steno/steno"
	"github.com/steno/steno/access"
	"github.com/steno/steno/envelope"
	"github.com/steno/steno/internal/jsontext"
	"github.com/steno/steno/store"
)

// An ack is that of the contract, so any sender that speaks it can send here. What is
// accepted is persisted.
type ack struct {
	Accepted  int64  `json:"accepted_seq"`
	Persisted int64  `json:"persisted_seq"`
	Expected  *int64 `json:"expected_next_seq"`
	Rejected  bool   `json:"rejected"`
}

func badRequest(format string, args ...any) error {
	return refuse(http.StatusBadRequest, codeBadRequest, format, args...)
}

// receive stores one thread's batch.
func (h *Handler) receive(ctx context.Context, token access.Token, threadID string, body []byte) (ack, error) {
	batch, err := decode(threadID, body)
	if err != nil {
		return ack{}, err
	}
	if err := checkOrder(batch); err != nil {
		return ack{}, err
	}
	next, err := h.position(ctx, threadID)
	if err != nil {
		return ack{}, err
	}
	first := slices.IndexFunc(batch, func(e envelope.Envelope) bool { return !e.Ephemeral })
	begins := first >= 0 && batch[first].Seq == 0
	if err := h.checkOwner(ctx, token, threadID, batch, next > 0, begins); err != nil {
		return ack{}, err
	}
	if first >= 0 && batch[first].Seq > next || first < 0 && next == 0 {
		a := ack{Accepted: next - 1, Persisted: next - 1}
		if first >= 0 {
			a.Expected = &next
		}
		return a, nil
	}

	end := next
	for i := range batch {
		stamp(&batch[i], token.Labels)
		if !batch[i].Ephemeral {
			end = max(end, batch[i].Seq+1)
		}
	}
	err = h.store.Write(ctx, batch)
	if errors.Is(err, steno.ErrConflict) {
		batch, err = h.writeAfterRedaction(ctx, batch, err)
	}
	if err != nil {
		return ack{}, err
	}
	if h.opts.Live != nil {
		_ = h.opts.Live.Write(ctx, batch) // a live view is not part of the ack
	}
	h.count(batch, body)
	return ack{Accepted: end - 1, Persisted: end - 1}, nil
}

func (h *Handler) count(batch []envelope.Envelope, body []byte) {
	h.envelopes.Add(int64(len(batch)))
	h.bytes.Add(int64(len(body)))
}

func decode(threadID string, body []byte) ([]envelope.Envelope, error) {
	const deepest = 2000
	text := jsontext.String(body)
	if threadID == "" || len(threadID) > maxThreadID || !utf8.ValidString(threadID) {
		return nil, badRequest("the query needs a thread of up to %d bytes", maxThreadID)
	}
	if len(text) == 0 || text[0] != '[' || jsontext.Check(text, deepest) != nil {
		return nil, badRequest("the body is not a JSON array")
	}
	var batch []envelope.Envelope
	for element := range jsontext.Elements(text) {
		var e envelope.Envelope
		switch err := e.UnmarshalJSON([]byte(element)); {
		case len(batch) == maxPerRequest:
			return nil, refuse(http.StatusRequestEntityTooLarge, codeTooLarge, "a batch may have %d envelopes", maxPerRequest)
		case err != nil:
			return nil, badRequest("envelope %d of the batch: %v", len(batch), err)
		case e.ThreadID != threadID || e.Kind == "" || e.Seq < 0:
			return nil, badRequest("envelope %d of the batch needs a kind, a seq and the batch's thread", len(batch))
		}
		batch = append(batch, e)
	}
	return batch, nil
}

func checkOrder(batch []envelope.Envelope) error {
	due := int64(-1)
	for _, e := range batch {
		if e.Ephemeral {
			continue
		}
		if due >= 0 && e.Seq != due || (e.Seq == 0) != (e.Kind == envelope.SessionStarted) {
			return badRequest("seq %d is out of place: seqs follow one another from a session_started", e.Seq)
		}
		due = e.Seq + 1
	}
	return nil
}

var errRemoved = refuse(http.StatusGone, codeDeleted, "only what has happened since can be merged")

// position returns how many envelopes the store has of a thread. It refuses one that was
// deleted here, which a sender would otherwise bring back.
func (h *Handler) position(ctx context.Context, threadID string) (int64, error) {
	if log, ok := h.store.(store.RemovalLog); ok {
		at, err := log.Removed(ctx, threadID)
		if err != nil {
			return 0, err
		}
		if !at.IsZero() {
			return 0, errRemoved
		}
	}
	t, err := h.store.Thread(ctx, threadID)
	if errors.Is(err, store.ErrNotFound) {
		return 0, nil
	}
	return t.NextSeq, err
}

// stamp puts a token's labels on a thread's start, and keeps the sender from changing them.
func stamp(e *envelope.Envelope, labels map[string]string) {
	if len(labels) == 0 || e.Ephemeral || e.Kind != envelope.SessionStarted && len(e.Details) == 0 {
		return
	}
	stamped := e.Detail().Labels
	if e.Kind != envelope.SessionStarted && stamped == nil {
		return
	}
	stamped = maps.Collect(maps.All(stamped))
	maps.Copy(stamped, labels)
	var members map[string]json.RawMessage
	_ = json.Unmarshal(e.Details, &members) // there may be no details
	members = maps.Collect(maps.All(members))
	members["labels"], _ = json.Marshal(stamped)
	e.Details, _ = json.Marshal(members) // it was JSON
}

// writeAfterRedaction takes a batch that repeats what is stored but for a redaction that
// either side has made since. Any other conflict is two writers of one thread.
func (h *Handler) writeAfterRedaction(ctx context.Context, batch []envelope.Envelope, conflict error) ([]envelope.Envelope, error) {
	batch = slices.DeleteFunc(batch, func(e envelope.Envelope) bool { return e.Ephemeral })
	twoWriters := refuse(http.StatusConflict, codeConflict, "%v", conflict)
	for stored, err := range h.store.History(ctx, batch[0].ThreadID, batch[0].Seq) {
		if err != nil || len(batch) == 0 {
			return nil, err
		}
		sent := batch[0]
		if stored.Key != sent.Key || stored.Kind != sent.Kind || !stored.Time.Equal(sent.Time) {
			return nil, twoWriters
		}
		if !stored.Redacted && !sent.Redacted && errors.Is(h.store.Write(ctx, batch[:1]), steno.ErrConflict) {
			return nil, twoWriters
		}
		batch = batch[1:]
	}
	err := h.store.Write(ctx, batch)
	if errors.Is(err, steno.ErrConflict) {
		return nil, twoWriters
	}
	return batch, err
}
