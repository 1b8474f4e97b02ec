package jetstream

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"strconv"

	"github.com/nats-io/nats.go"

	"github.com/steno/steno/store"
	"github.com/steno/steno/store/internal/backend"
)

const nextSeqHeader = "Steno-Next-Seq"

// liveSubject is outside the stream's subjects, so nothing on it is kept.
func (s *Store) liveSubject() string { return "steno-live." + s.name }

// Snapshots implements [store.Relay], on a connection of its own. A snapshot over
// the server's payload limit comes cut, and marked as truncated.
func (s *Store) Snapshots(ctx context.Context) (iter.Seq2[store.Snapshot, error], error) {
	if s.open.Err() != nil {
		return nil, store.ErrClosed
	}
	ctx, cancel := context.WithCancelCause(ctx)
	release := context.AfterFunc(s.open, func() { cancel(store.ErrClosed) })
	context.AfterFunc(ctx, func() { release() })
	sub, err := s.subscribe(ctx)
	if err != nil {
		cancel(err)
		return nil, fmt.Errorf("subscribing to %s: %w", s.liveSubject(), err)
	}
	return backend.Once(func(yield func(store.Snapshot, error) bool) {
		defer cancel(nil)
		for {
			switch msg, err := sub.NextMsgWithContext(ctx); {
			case ctx.Err() != nil:
				yield(store.Snapshot{}, context.Cause(ctx))
				return
			case errors.Is(err, nats.ErrSlowConsumer): // some were dropped, as any may be
			case err != nil:
				yield(store.Snapshot{}, err)
				return
			default:
				if snapshot, ok := decodeSnapshot(msg); ok && !yield(snapshot, nil) {
					return
				}
			}
		}
	}), nil
}

// subscribe returns a subscription that the server has, and that lasts as long as ctx.
func (s *Store) subscribe(ctx context.Context) (*nats.Subscription, error) {
	conn, err := s.dial(ctx)
	if err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, conn.Close)
	sub, err := conn.SubscribeSync(s.liveSubject())
	if err != nil {
		return nil, err
	}
	if err := errors.Join(sub.SetPendingLimits(relayCount, relayBytes), conn.FlushTimeout(openTimeout)); err != nil {
		return nil, err
	}
	if err := conn.LastError(); errors.Is(err, nats.ErrPermissionViolation) {
		return nil, err
	}
	return sub, nil
}

// decodeSnapshot passes over whatever else is published on the subject.
func decodeSnapshot(msg *nats.Msg) (s store.Snapshot, ok bool) {
	var err error
	s.NextSeq, err = strconv.ParseInt(msg.Header.Get(nextSeqHeader), 10, 64)
	if err != nil || s.NextSeq < 0 {
		return s, false
	}
	return s, s.Envelope.UnmarshalJSON(msg.Data) == nil && s.Envelope.Ephemeral && s.Envelope.ThreadID != ""
}
