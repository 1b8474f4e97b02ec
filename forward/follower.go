package forward

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/steno/steno"
	"github.com/steno/steno/envelope"
	"github.com/steno/steno/store"
)

// FollowOptions configure [Follow].
type FollowOptions struct {
	// Name tells the destination from others that follow the same store, and is kept in it.
	// Its address will do, without any secret.
	Name string
	// Concurrency is how many threads are delivered at once. The default is 8.
	Concurrency int
	// Logger is told when an outage begins and ends, and of each thread that stops.
	Logger *slog.Logger
}

// A Follower keeps a destination up to date with a store, whoever writes to that. It reads
// each thread on from where the destination stands, so a crash or a week offline needs no
// step of yours. Recording never waits for it, and a thread's fault stops no other.
//
// To pass ephemerals on too, record into steno.Tee(store, follower). It is safe for
// concurrent use.
type Follower struct {
	store       store.Store
	destination Destination
	opts        FollowOptions

	ctx     context.Context
	cancel  context.CancelFunc
	running sync.WaitGroup
	work    chan struct{} // wakes a worker
	audit   chan struct{} // asks for an audit
	beat    chan struct{} // asks for a heartbeat
	retry   chan struct{} // says that a thread has failed
	// savedTrouble belongs to the one goroutine that saves at a time.
	savedTrouble []byte

	mu      sync.Mutex
	threads map[string]*followed
	queue   []*followed
	unsaved map[string]bool // the threads whose bookmarks the store does not have yet
	// audited is whether the destination has first said where it stands.
	audited  bool
	trials   trials
	progress time.Time
	changed  chan struct{} // closed and replaced to wake all who wait
}

// followed is one thread of the store.
type followed struct {
	id string
	bookmark
	// next is how many envelopes the store has of it.
	next int64
	// inDoubt is whether the store has shown a state that contradicts the bookmark.
	inDoubt bool
	// inTurn is whether its latest turn has no end.
	inTurn bool
	// snapshots has the latest ephemeral of each item, until it is sent.
	snapshots []envelope.Envelope
	// scheduled is whether it is in the queue, with a worker, or waiting to be tried again.
	scheduled bool
	// failing is whether its last delivery failed in a way that may pass.
	failing bool
	// fault is why it has stopped, when the store had stoppedAt envelopes of it.
	fault     error
	stoppedAt int64
}

func (t *followed) behind() bool { return t.delivered() < t.next }

// delivered returns how many of the envelopes that the store has now are known to be delivered.
func (t *followed) delivered() int64 {
	if t.inDoubt || t.Delivered > t.next {
		return 0
	}
	return t.Delivered
}

// stopped reports whether the thread is given up. A store that was put back from a backup
// is behind its destination, and may catch up, so such a thread is tried again as it grows.
func (t *followed) stopped() bool {
	return t.fault != nil && (t.next <= t.stoppedAt || !errors.Is(t.fault, ErrServerAhead))
}

// Follow starts to deliver s to destination. ctx bounds only reading what s has; the
// follower then runs until it is closed, which must be before s is.
func Follow(ctx context.Context, s store.Store, destination Destination, opts *FollowOptions) (*Follower, error) {
	f := &Follower{
		store: s, destination: destination, threads: map[string]*followed{}, unsaved: map[string]bool{},
		work: make(chan struct{}, 1), audit: make(chan struct{}, 1), beat: make(chan struct{}, 1),
		retry: make(chan struct{}, 1), changed: make(chan struct{}), progress: time.Now(), trials: trials{wait: retries},
	}
	if opts != nil {
		f.opts = *opts
	}
	f.opts.Logger = cmp.Or(f.opts.Logger, slog.New(slog.DiscardHandler))
	marks, err := loadBookmarks(ctx, s, f.opts.Name)
	if err != nil {
		return nil, fmt.Errorf("forwarding: %w", err)
	}
	for id, mark := range marks {
		f.threads[id] = &followed{id: id, bookmark: mark}
	}
	if err := f.list(ctx); err != nil && !errors.Is(err, store.ErrDamaged) {
		return nil, fmt.Errorf("forwarding: %w", err)
	}
	f.ctx, f.cancel = context.WithCancel(context.Background())
	f.running.Go(f.watchStore)
	f.running.Go(f.runAudits)
	f.running.Go(f.runRetries)
	f.running.Go(f.saveBookmarks)
	if h, ok := destination.(steno.Heartbeater); ok {
		f.running.Go(func() { f.sendHeartbeats(h) })
	}
	for range cmp.Or(max(f.opts.Concurrency, 0), 8) {
		f.running.Go(f.runWorker)
	}
	return f, nil
}

// Write takes the ephemerals of a batch that the store has just accepted. It never waits
// and never fails: canonical envelopes are read from the store.
func (f *Follower) Write(_ context.Context, batch []envelope.Envelope) error {
	_, relays := f.destination.(Relay)
	f.mu.Lock()
	defer f.mu.Unlock()
	for i := range batch {
		e := &batch[i]
		t := f.thread(e.ThreadID)
		t.snapshots = slices.DeleteFunc(t.snapshots, func(old envelope.Envelope) bool {
			return old.TurnID == e.TurnID && old.ItemID == e.ItemID && (old.Kind == e.Kind || !e.Ephemeral)
		})
		if !e.Ephemeral {
			t.next = max(t.next, e.Seq+1)
		} else if relays && !t.failing && t.fault == nil && len(t.snapshots) < maxSnapshots {
			t.snapshots = append(t.snapshots, *e)
		}
		f.schedule(t)
	}
	return nil
}

// Wait returns nil once the destination has all that the store had at the call. It returns
// the [*ThreadError] of each thread that has stopped, once the others are delivered; and
// it gives up when ctx ends, or at once if the destination refuses the token.
func (f *Follower) Wait(ctx context.Context) error {
	damage := f.list(ctx)
	if damage != nil && !errors.Is(damage, store.ErrDamaged) {
		return damage
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	ends := map[*followed]int64{}
	for _, t := range f.threads {
		ends[t] = t.next
	}
	for {
		if f.audited && !f.lacksAny(ends) {
			return errors.Join(append(f.faults(), damage)...)
		}
		if errors.Is(f.trials.outage(), ErrUnauthorized) {
			return f.trials.outage()
		}
		if err := cmp.Or(context.Cause(ctx), f.ctx.Err()); err != nil {
			return errors.Join(err, f.trials.outage())
		}
		changed := f.changed
		f.mu.Unlock()
		select {
		case <-changed:
		case <-ctx.Done():
		case <-f.ctx.Done():
		}
		f.mu.Lock()
	}
}

// lacksAny reports whether a thread that can go on is short of its end. It forgets the others.
func (f *Follower) lacksAny(ends map[*followed]int64) bool {
	for t, end := range ends {
		if !t.stopped() && t.delivered() < min(end, t.next) {
			return true
		}
		delete(ends, t)
	}
	return false
}

// Close stops the follower, without waiting for its backlog: the next one goes on from there.
func (f *Follower) Close() error {
	f.cancel()
	f.running.Wait()
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	return f.save(ctx)
}

func (f *Follower) thread(id string) *followed {
	t := f.threads[id]
	if t == nil {
		t = &followed{id: id}
		f.threads[id] = t
	}
	return t
}

// schedule queues a thread that has something to send.
func (f *Follower) schedule(t *followed) {
	if t.scheduled || t.stopped() || !t.behind() && len(t.snapshots) == 0 {
		return
	}
	t.scheduled = true
	f.queue = append(f.queue, t)
	signal(f.work)
}

func (f *Follower) broadcast() {
	close(f.changed)
	f.changed = make(chan struct{})
}

func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
