package jetstream

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"sync"

	"github.com/nats-io/nats.go"
	natsjs "github.com/nats-io/nats.go/jetstream"

	"github.com/steno/steno/envelope"
	"github.com/steno/steno/store"
	"github.com/steno/steno/store/internal/backend"
)

const (
	// maxRun keeps a head quick to fetch, whatever the server allows.
	maxRun = 512 << 10
	// maxHeader is the server's limit on a message's headers.
	maxHeader = 65535
	// slack is room for the server's headers, and for a subject of parts.
	slack = 1024
	// inFlight is how many threads of a batch are written at once.
	inFlight = 32
)

// Write implements [store.Store]. It returns once a majority of the replicas has
// the batch. The ephemerals are then passed on to [Store.Snapshots], if they can be.
func (s *Store) Write(ctx context.Context, batch []envelope.Envelope) error {
	if s.open.Err() != nil {
		return store.ErrClosed
	}
	return backend.Split(batch, func(threads []backend.Run) error { return s.write(ctx, batch, threads) })
}

func (s *Store) write(ctx context.Context, batch []envelope.Envelope, threads []backend.Run) error {
	snapshots := s.relay.place(batch)
	err := atOnce(threads, func(thread backend.Run) error { return s.append(ctx, thread.Entries) })
	if err != nil {
		for _, thread := range threads {
			s.relay.forget(thread.ThreadID)
		}
		return err
	}
	s.pass(snapshots)
	return nil
}

// Added implements [store.Counter]. It leaves out a run whose ack was lost, which
// cannot be told from another writer's.
func (s *Store) Added() int64 { return s.added.Load() }

// atOnce calls write for several threads at a time, and returns the first one's error.
func atOnce[T any](threads []T, write func(T) error) error {
	errs := make([]error, len(threads))
	slots := make(chan struct{}, inFlight)
	var wg sync.WaitGroup
	for i, thread := range threads {
		slots <- struct{}{}
		wg.Go(func() {
			errs[i] = write(thread)
			<-slots
		})
	}
	wg.Wait()
	return cmp.Or(errs...)
}

// append writes the entries of one thread. When the server refuses a run, either
// another writer was first, or an earlier attempt arrived and its ack was lost.
// Both end the same way: what is stored is compared with the entries.
func (s *Store) append(ctx context.Context, entries []backend.Entry) (err error) {
	id := entries[0].ThreadID
	head := s.heads.take(id)
	var sweep string
	defer func() {
		if sweep != "" {
			s.sweep(ctx, id, sweep)
		}
	}()
	for len(entries) > 0 {
		if entries[0].Seq != head.Thread.NextSeq {
			if head, entries, err = s.reconcile(ctx, entries); err != nil {
				return err
			}
			continue
		}
		r, err := s.pack(ctx, &head, entries)
		if err == nil {
			err = s.commit(ctx, id, &r)
		}
		if r.Parts != "" {
			// A thread's first large envelope also clears up after writers that were killed.
			if head.swept && sweep == "" {
				sweep = strconv.FormatUint(r.Prev, 10)
			} else {
				sweep = "*"
			}
		}
		r.swept = head.swept || sweep != ""
		switch {
		case err == nil:
			s.added.Add(r.Thread.NextSeq - r.First)
			head = r
			entries = entries[r.Thread.NextSeq-r.First:]
		case errors.Is(err, errFenced):
			head.Thread.NextSeq = -1 // fits no entry, so the head is read again
		default:
			return fmt.Errorf("writing thread %s to stream %s: %w", id, s.name, err)
		}
	}
	if head.Thread.TurnEnd != "" || head.Thread.Ended {
		s.relay.forget(id)
	} else {
		s.heads.put(id, head)
	}
	return nil
}

// reconcile reads a thread's head, and drops the leading entries that are stored.
func (s *Store) reconcile(ctx context.Context, entries []backend.Entry) (run, []backend.Entry, error) {
	id := entries[0].ThreadID
	from := entries[0].Seq
	head, err := s.last(ctx, s.runsOf(id))
	if err != nil {
		return run{}, nil, err
	}
	conflict := func(seq int64) error {
		return &store.ConflictError{ThreadID: id, Seq: seq, NextSeq: head.Thread.NextSeq}
	}
	if from > head.Thread.NextSeq {
		return run{}, nil, conflict(from)
	}
	// Nothing would erase the runs that a killed Delete left, once the thread has begun anew.
	if !head.exists() {
		return head, entries, s.erase(ctx, &head)
	}
	if head.format < format { // its summary lacks what format 1 did not keep
		if summary, err := s.summarize(ctx, &head); err == nil {
			head.Thread = summary
		}
	}
	for line, err := range s.read(ctx, id, &head, from) {
		switch {
		case errors.Is(err, store.ErrNotFound):
			return s.reconcile(ctx, entries)
		case err != nil:
			return run{}, nil, err
		case !backend.Same(line, entries[0].JSON):
			return run{}, nil, conflict(from)
		}
		from++
		entries = entries[1:]
		if len(entries) == 0 || entries[0].Seq != from {
			break
		}
	}
	return head, entries, nil
}

// pack makes the run that follows head, of as many entries as fit in a message.
func (s *Store) pack(ctx context.Context, head *run, entries []backend.Entry) (run, error) {
	r := head.follower()
	for i, e := range entries {
		if i > 0 && (e.Seq != r.Thread.NextSeq || len(r.body)+len(e.JSON) >= s.room()) {
			break
		}
		r.Thread.Add(*e.Envelope)
		r.body = append(append(r.body, e.JSON...), '\n')
	}
	r.compress()
	err := s.fit(ctx, &r)
	return r, err
}

// room returns how many bytes a run's header and body may take.
func (s *Store) room() int {
	room := min(maxRun, int(s.conn.MaxPayload()))
	if s.maxMessage > 0 {
		room = min(room, s.maxMessage)
	}
	return room - slack
}

// fit moves r's body to parts if r is too large for a message.
func (s *Store) fit(ctx context.Context, r *run) error {
	header, err := r.header()
	room := s.room()
	switch {
	case err != nil:
		return err
	case len(header) >= min(room, maxHeader-slack):
		return fmt.Errorf("its ids and labels take %d bytes, more than the server allows in a header", len(header))
	case len(header)+len(r.body) > room:
		return s.splitParts(ctx, r, room)
	}
	return nil
}

var errFenced = errors.New("the thread has changed")

// commit stores r if its Prev is still the thread's last message, and sets r.at.
// Otherwise it returns errFenced, even if that message is an earlier attempt at r.
func (s *Store) commit(ctx context.Context, threadID string, r *run) error {
	text, err := r.header()
	if err != nil {
		return err
	}
	header := nats.Header{
		runHeader: {text}, formatHeader: {strconv.Itoa(format)},
		natsjs.ExpectedLastSubjSeqHeader: {strconv.FormatUint(r.Prev, 10)},
	}
	return s.retry(ctx, func(ctx context.Context) (err error) {
		r.at, err = s.publish(ctx, s.runsOf(threadID), header, r.body)
		switch {
		case hasCode(err, natsjs.JSErrCodeStreamWrongLastSequence):
			return errFenced
		case hasCode(err, natsjs.JSErrCodeStreamWrongLastSequenceConstant):
			return fmt.Errorf("%w: another write to the thread awaits a quorum", errAgain)
		}
		return err
	})
}

// publish makes one attempt to store a message, and returns its stream sequence.
func (s *Store) publish(ctx context.Context, subject string, header nats.Header, body []byte) (uint64, error) {
	ack, err := s.js.PublishMsg(ctx, &nats.Msg{Subject: subject, Header: header, Data: body}, natsjs.WithRetryAttempts(0))
	if errors.Is(err, natsjs.ErrNoStreamResponse) {
		// Nobody listens during an election, but neither if the stream was deleted.
		if _, gone := s.js.Stream(ctx, s.name); errors.Is(gone, natsjs.ErrStreamNotFound) {
			return 0, gone
		}
	}
	if err != nil {
		return 0, err
	}
	return ack.Sequence, nil
}
