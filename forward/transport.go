package forward

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"
)

// A Transport carries batches to the server.
type Transport interface {
	// Send delivers a JSON array of one thread's envelopes and returns the server's
	// ack, a JSON object. The empty array asks for the thread's cursor.
	//
	// Calls for different threads may overlap; those for one thread do not. Send must
	// return once ctx is done, and leave retrying to the sink: any error is retried,
	// unless it wraps [ErrRejected] or [ErrTooLarge]. It may keep batch.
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

// judge returns the fault, if any, that the ack of a batch up to seq last shows. The server
// can have been sent nothing past seq highest.
func (a ack) judge(last, highest int64) error {
	switch {
	case a.accepted > highest:
		return fmt.Errorf("%w: it stands at seq %d after %d", ErrServerAhead, a.accepted, highest)
	case a.expected < 0 && a.accepted < last:
		return fmt.Errorf("%w: it stands at seq %d after %d", ErrNotAccepted, a.accepted, last)
	}
	return nil
}

// resends counts those that the server has asked for since it last moved forward.
type resends int

// count takes the ack of a batch that began at seq first.
func (r *resends) count(a ack, first int64) error {
	if a.expected < 0 || a.expected > first {
		*r = 0
		return nil
	}
	*r++
	if *r >= maxGaps {
		return fmt.Errorf("%w: it still expects seq %d", ErrNoProgress, a.expected)
	}
	return nil
}

func exchange(ctx context.Context, transport Transport, timeout time.Duration, threadID string, batch []byte) (ack, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	answer, err := transport.Send(ctx, threadID, batch)
	if err != nil {
		return ack{}, err
	}
	return parseAck(answer)
}
