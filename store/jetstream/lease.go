package jetstream

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"
	natsjs "github.com/nats-io/nats.go/jetstream"

	"github.com/steno/steno/store"
)

// Heartbeat implements [store.Leaser].
func (s *Store) Heartbeat(ctx context.Context, threadIDs []string) error {
	return s.Lease(ctx, threadIDs, time.Now().Add(store.HeartbeatLease))
}

// Lease implements [store.Leaser].
func (s *Store) Lease(ctx context.Context, threadIDs []string, until time.Time) error {
	return atOnce(threadIDs, func(id string) error { return s.setTime(ctx, s.leaseOf(id), until) })
}

// LeasedUntil implements [store.Leaser].
func (s *Store) LeasedUntil(ctx context.Context, threadID string) (time.Time, error) {
	return s.timeOf(ctx, s.leaseOf(threadID))
}

func (s *Store) leaseOf(threadID string) string { return s.subject("leases", key(threadID)) }

// setTime makes a time the only message of subject.
func (s *Store) setTime(ctx context.Context, subject string, at time.Time) error {
	body, err := at.UTC().MarshalText()
	if err != nil {
		return err
	}
	return s.set(ctx, subject, body)
}

// set makes body the only message of subject.
func (s *Store) set(ctx context.Context, subject string, body []byte) error {
	return s.retry(ctx, func(ctx context.Context) error {
		_, err := s.publish(ctx, subject, nats.Header{natsjs.MsgRollup: {natsjs.MsgRollupSubject}}, body)
		return err
	})
}

// timeOf returns what setTime gave subject, or the zero time.
func (s *Store) timeOf(ctx context.Context, subject string) (at time.Time, err error) {
	msg, err := s.get(ctx, func(ctx context.Context) (*natsjs.RawStreamMsg, error) {
		return s.stream.GetLastMsgForSubject(ctx, subject)
	})
	if err != nil || msg == nil {
		return at, err
	}
	if err := at.UnmarshalText(msg.Data); err != nil {
		return at, errors.Join(fmt.Errorf("%w: message %d holds no time", store.ErrDamaged, msg.Sequence), err)
	}
	return at, nil
}
