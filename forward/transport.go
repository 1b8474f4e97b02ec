package forward

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
)

// A Transport carries batches to the server.
type Transport interface {
	// Send delivers a JSON array of one thread's envelopes and returns the server's
	// ack, a JSON object. The empty array asks for the thread's cursor.
	//
	// Calls for different threads may overlap; those for one thread do not. Send must
	// return once ctx is done, and leave retrying to the sink: any error is retried,
	// unless it wraps [ErrRejected]. It may keep batch.
	Send(ctx context.Context, threadID string, batch []byte) (ack []byte, err error)
}

// TransportFunc makes a function a [Transport].
type TransportFunc func(ctx context.Context, threadID string, batch []byte) ([]byte, error)

// Send calls f.
func (f TransportFunc) Send(ctx context.Context, threadID string, batch []byte) ([]byte, error) {
	return f(ctx, threadID, batch)
}

// An ack is the server's answer. A seq of -1 means none yet.
type ack struct {
	accepted, persisted int64
	// expected is where to resend from, or -1.
	expected int64
}

// parseAck takes no member for granted: one that is missing would read as seq 0,
// and confirm an envelope that the server may not have.
func parseAck(data []byte) (ack, error) {
	var wire struct {
		Accepted  *int64 `json:"accepted_seq"`
		Persisted *int64 `json:"persisted_seq"`
		Expected  *int64 `json:"expected_next_seq"`
		Rejected  bool   `json:"rejected"`
	}
	switch err := json.Unmarshal(data, &wire); {
	case err != nil:
		return ack{}, fmt.Errorf("the answer %.80q is not an ack: %w", data, err)
	case wire.Rejected:
		return ack{}, ErrRejected
	case wire.Accepted == nil || wire.Persisted == nil:
		return ack{}, errors.New("the ack lacks accepted_seq or persisted_seq")
	case *wire.Accepted < -1 || *wire.Persisted < -1:
		return ack{}, errors.New("the ack has a seq below -1")
	}
	a := ack{accepted: *wire.Accepted, persisted: *wire.Persisted, expected: -1}
	if wire.Expected != nil {
		a.expected = *wire.Expected
	}
	return a, nil
}

// exchange sends one batch, as soon as the bound on concurrency allows.
func (s *Sink) exchange(threadID string, batch []byte) (ack, error) {
	select {
	case s.slots <- struct{}{}:
		defer func() { <-s.slots }()
	case <-s.ctx.Done():
		return ack{}, ErrClosed
	}
	ctx, cancel := context.WithTimeout(s.ctx, s.opts.SendTimeout)
	defer cancel()
	answer, err := s.transport.Send(ctx, threadID, batch)
	if err != nil {
		return ack{}, err
	}
	return parseAck(answer)
}
