package forward

import (
	"context"
	"errors"
	"fmt"

	"github.com/steno/steno/envelope"
	"github.com/steno/steno/internal/backoff"
)

// Over returns the destination behind a transport. It is a [Relay]. Of opts it takes the
// bounds of a batch and the timeout. It sends no empty batch.
func Over(transport Transport, opts *Options) *Server {
	return &Server{transport: transport, opts: opts.withDefaults()}
}

// A Server is a [Destination] that acks.
type Server struct {
	transport Transport
	opts      Options
}

// A cutBatch is the JSON of a run of envelopes.
type cutBatch struct {
	data        []byte
	first, last int64
}

// A transfer is one call of Deliver.
type transfer struct {
	*Server
	*Transfer
	budget int
	// needed is the last seq sent that a server persists, and neededByOlder the last that
	// an older one does.
	needed, neededByOlder int64
}

// Deliver implements [Destination]. It begins with an envelope that the server should
// have, so that a server that compares them notices another writer.
func (s *Server) Deliver(ctx context.Context, t *Transfer) error {
	if t.Renumbered {
		return ErrRenumbered // a server that does not compare would skip the seqs that it has
	}
	x := &transfer{Server: s, Transfer: t, budget: s.opts.BatchBytes, needed: -1, neededByOlder: -1}
	last := t.Thread.NextSeq - 1
	from := min(max(t.Delivered-1, 0), last)
	poll := backoff.Wait{Next: minPoll, Limit: maxPoll}
	var resends resends
	for {
		b, a, err := x.send(ctx, from)
		if err == nil {
			err = a.judge(b.last, last)
		}
		if err == nil {
			err = resends.count(a, b.first)
		}
		if err != nil {
			return err
		}
		t.Advance(a.persisted + 1)
		switch {
		case a.expected >= 0:
			from = min(a.expected, last)
		case b.last < last && a.accepted == b.last:
			from = b.last + 1
		case b.last < last:
			from = a.accepted // it has more than was believed, so compare again there
		case a.persisted >= x.needed, poll.Next == maxPoll && a.persisted >= x.neededByOlder:
			return nil
		case poll.Sleep(ctx):
			from = last // the server skips a repeat, and says how far it has persisted
		default:
			return ctx.Err()
		}
	}
}

// send sends the batch that begins at from, in halves for as long as it is too large.
func (x *transfer) send(ctx context.Context, from int64) (cutBatch, ack, error) {
	for {
		b, err := x.cut(from)
		if err != nil {
			return b, ack{}, err
		}
		a, err := exchange(ctx, x.transport, x.opts.SendTimeout, x.Thread.ID, b.data)
		if !errors.Is(err, ErrTooLarge) {
			return b, a, err
		}
		if b.first == b.last {
			return b, a, fmt.Errorf("seq %d has %d bytes: %w", b.first, len(b.data), err)
		}
		x.budget = len(b.data) / 2
	}
}

func (x *transfer) cut(from int64) (cutBatch, error) {
	b := cutBatch{data: []byte{'['}, first: from, last: from - 1}
	for e, err := range x.History(from) {
		if err != nil {
			return b, err
		}
		data, err := e.AppendJSON(b.data)
		if err != nil {
			return b, fmt.Errorf("%w: seq %d: %w", ErrRejected, e.Seq, err)
		}
		if len(data)+len("]") > x.budget && b.last >= from {
			break
		}
		b.data = append(data, ',')
		b.last = e.Seq
		if !noServerKnows(e.Kind) {
			x.needed = max(x.needed, e.Seq)
		}
		if !olderServerLacks(e.Kind) {
			x.neededByOlder = max(x.neededByOlder, e.Seq)
		}
		if b.last-from+1 >= int64(x.opts.BatchCount) {
			break
		}
	}
	if b.last < from {
		return b, fmt.Errorf("the store has no seq %d", from)
	}
	b.data[len(b.data)-1] = ']'
	return b, nil
}

// Relay implements [Relay]. It drops what does not fit in one batch.
func (s *Server) Relay(ctx context.Context, threadID string, snapshots []envelope.Envelope) error {
	batch := []byte{'['}
	for i := range snapshots {
		if data, err := snapshots[i].AppendJSON(batch); err == nil && len(data) < s.opts.BatchBytes {
			batch = append(data, ',')
		}
	}
	if len(batch) == 1 {
		return nil
	}
	batch[len(batch)-1] = ']'
	_, err := exchange(ctx, s.transport, s.opts.SendTimeout, threadID, batch)
	return err
}
