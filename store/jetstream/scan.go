package jetstream

import (
	"context"
	"crypto/rand"
	"fmt"
	"iter"
	"math"
	"time"

	natsjs "github.com/nats-io/nats.go/jetstream"
)

const (
	forever = math.MaxUint64
	// abandoned is when a server removes the consumer of a reader that was killed.
	abandoned = 30 * time.Second
	// How many messages are asked for at once.
	bodiesAtOnce, headersAtOnce = 64, 1024
)

// A span is the messages on a subject with stream sequences in (after, until].
type span struct {
	subject      string
	after, until uint64
	// bodies asks for more than the headers, and small says that it is little more.
	bodies, small bool
	// latest allows runs to be left out that a later one of their thread follows,
	// and moves until as far as that takes.
	latest bool
}

// scan yields the runs of a span in order.
func (s *Store) scan(ctx context.Context, sp span) iter.Seq2[run, error] {
	return func(yield func(run, error) bool) {
		for msg, err := range s.messages(ctx, sp) {
			r, err := asRun(msg, err)
			if !yield(r, err) || err != nil {
				return
			}
		}
	}
}

// messages yields those of a span in order, through a consumer of its own.
//
// A consumer may sit on a follower that lags, lose messages in a reconnection, or
// die with its server. So its numbering is checked, only the leader may say that
// nothing is left, and on any doubt a new consumer takes over.
func (s *Store) messages(ctx context.Context, sp span) iter.Seq2[*natsjs.RawStreamMsg, error] {
	return func(yield func(*natsjs.RawStreamMsg, error) bool) {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		defer context.AfterFunc(s.open, cancel)()
		c := cursor{Store: s, span: sp, patience: firstPatience}
		defer c.release(ctx)
		for c.after < c.until {
			before := c.after
			more, err := c.fetch(ctx, yield)
			if err == nil && !more {
				return
			}
			if err == nil && c.after == before {
				err = c.idle(ctx)
			}
			if err != nil {
				yield(nil, err)
				return
			}
		}
	}
}

// A cursor is a scan in progress. Its span is what is left.
type cursor struct {
	*Store
	span
	consumer  natsjs.Consumer
	delivered uint64
	patience  time.Duration
	sought    time.Time // when it began to ask for the consumer
}

// fetch yields what one request brings, and reports whether the reader wants more.
func (c *cursor) fetch(ctx context.Context, yield func(*natsjs.RawStreamMsg, error) bool) (bool, error) {
	if c.consumer == nil {
		c.sought = time.Now()
		if err := c.retry(ctx, c.create); err != nil {
			return false, fmt.Errorf("reading stream %s: %w", c.name, err)
		}
		if c.latest && c.after == 0 {
			// The consumer has passed over runs for later ones, which may be past the end.
			end, err := c.lastSequence(ctx, c.span.subject)
			if err != nil {
				return false, err
			}
			c.until = max(c.until, end)
		}
	}
	request, cancel := context.WithTimeout(ctx, c.patience)
	defer cancel()
	count := headersAtOnce
	if c.bodies && !c.small {
		count = bodiesAtOnce
	}
	if most := c.consumer.CachedInfo().Config.MaxRequestBatch; most > 0 {
		count = min(count, most) // the server refuses to send any of a larger batch
	}
	batch, err := c.consumer.Fetch(count, natsjs.FetchContext(request))
	if err != nil {
		return true, nil // idle finds out why
	}
	for msg := range batch.Messages() {
		meta, err := msg.Metadata()
		if err != nil {
			return false, err
		}
		c.delivered++
		if meta.Sequence.Consumer != c.delivered {
			c.release(ctx)
			return true, nil
		}
		at := meta.Sequence.Stream
		if at <= c.after {
			continue
		}
		if at > c.until {
			return false, nil
		}
		c.after = at
		raw := &natsjs.RawStreamMsg{Subject: msg.Subject(), Sequence: at, Header: msg.Headers(), Data: msg.Data(), Time: meta.Timestamp}
		if !yield(raw, nil) || at >= c.until {
			return false, nil
		}
	}
	if batch.Error() != nil && request.Err() == nil {
		c.release(ctx)
	}
	return true, nil
}

// idle asks the leader whether a consumer that brought nothing was right.
func (c *cursor) idle(ctx context.Context) error {
	msg, err := c.nextMessage(ctx, c.span.subject, c.after+1)
	switch {
	case err != nil:
		return err
	case msg != nil && msg.Sequence <= c.until:
		if denied := c.denied(); denied != nil {
			return denied
		}
		c.release(ctx)
		c.patience = min(c.patience*3/2, maxPatience)
	case c.until == forever:
		c.patience = firstPatience
	case msg == nil: // a message is only ever replaced by a later one
		return c.unreadable()
	default:
		c.after = c.until
	}
	return nil
}

func (c *cursor) create(ctx context.Context) (err error) {
	config := natsjs.ConsumerConfig{
		Name: "steno-" + rand.Text(), FilterSubject: c.span.subject, HeadersOnly: !c.bodies,
		DeliverPolicy: natsjs.DeliverByStartSequencePolicy, OptStartSeq: c.after + 1,
		AckPolicy: natsjs.AckNonePolicy, Replicas: 1, MemoryStorage: true, InactiveThreshold: abandoned,
	}
	if c.latest && c.after == 0 {
		config.DeliverPolicy = natsjs.DeliverLastPerSubjectPolicy
		config.OptStartSeq = 0
	}
	consumer, err := c.stream.CreateConsumer(ctx, config)
	// The places may be taken by consumers that a reconnection has left behind.
	crowded := hasCode(err, natsjs.JSErrCodeMaximumConsumersLimit) && time.Since(c.sought) < abandoned+maxPatience
	if crowded || hasCode(err, codeNoPeers) {
		return fmt.Errorf("%w: %w", errAgain, err)
	}
	if err == nil {
		c.consumer = consumer
		c.delivered = 0
	}
	return err
}

// release deletes the consumer. If that fails, its server does so later.
func (c *cursor) release(ctx context.Context) {
	if c.consumer == nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	_ = c.stream.DeleteConsumer(ctx, c.consumer.CachedInfo().Name)
	c.consumer = nil
}
