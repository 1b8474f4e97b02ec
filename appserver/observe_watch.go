package appserver

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/steno/steno"
	"github.com/steno/steno/internal/backoff"
)

const (
	// pollInterval is how often the loaded threads are listed, which also shows up a
	// connection that has died without a word.
	pollInterval = 20 * time.Second
	// maxJoins is how many threads have their history read at once.
	maxJoins = 4
)

var errUnknownThread = errors.New("the server cannot read the thread")

// A watch is one connection of an observer. Its Conn records nothing: the watch
// chooses what the recorder is shown, and in which order.
type watch struct {
	*observer
	conn *Conn
	// ctx ends with the connection.
	ctx       context.Context
	joins     chan struct{}
	followers sync.WaitGroup

	// mu guards the followers' state and the observer's, and keeps traffic in order on its
	// way to the recorder.
	mu      sync.Mutex
	threads map[string]*follower
	held    int // bytes, of all threads
}

// watch connects, and records until the connection or ctx ends.
func (o *observer) watch(ctx context.Context) (connected bool, err error) {
	s, err := dialSocket(ctx, o.address, &o.Dial)
	if err != nil {
		return false, err
	}
	o.reconnected()
	ctx, cancel := context.WithCancel(ctx)
	w := &watch{observer: o, ctx: ctx, joins: make(chan struct{}, maxJoins), threads: map[string]*follower{}}
	options, ready := o.Dial.options(), make(chan struct{})
	options.Experimental = true // Codex 0.147 lists history only so
	w.conn = newConn(ctx, sieve{s, w, ready}, steno.New(nil, nil), options)
	close(ready)
	context.AfterFunc(w.conn.life, cancel)
	defer func() {
		cancel()
		w.conn.abort()
		w.followers.Wait()
		for _, f := range w.threads {
			f.dropTraffic()
		}
	}()

	if err := w.conn.handshake(ctx, options, nil); err != nil {
		return false, w.reason(err)
	}
	o.Logger.Info("connected to Codex", "server", s.name)
	return true, w.reason(w.poll())
}

// reason prefers the connection's own error to what its end did to a call.
func (w *watch) reason(err error) error {
	if cause := w.conn.Err(); cause != nil {
		return cause
	}
	return err
}

// poll keeps a follower on each thread that is loaded, or was when last heard of.
func (w *watch) poll() error {
	if w.ThreadID != "" {
		if err := w.confirm(w.ThreadID); err != nil {
			return err
		}
		w.discover(w.ThreadID)
	}
	w.mu.Lock()
	known := slices.Collect(maps.Keys(w.known))
	w.mu.Unlock()
	w.discover(known...)
	if err := w.discoverMissed(); err != nil {
		return err
	}
	for {
		loaded, err := w.loaded()
		if err != nil {
			return err
		}
		w.discover(loaded...)
		select {
		case <-time.After(pollInterval):
		case <-w.rec.Failed():
			return w.rec.Err()
		case <-w.ctx.Done():
			return w.ctx.Err()
		}
	}
}

// confirm fails if the server does not know a thread. It refuses to read a loaded
// one too, while the first turn is making the rollout.
func (w *watch) confirm(id string) error {
	_, _, cause := readThread(w.ctx, w.call, id)
	if !refused(cause) {
		return nil
	}
	if loaded, err := w.loaded(); err != nil || slices.Contains(loaded, id) {
		return err
	}
	return fmt.Errorf("%w %s: %w", errUnknownThread, id, cause)
}

func (w *watch) loaded() ([]string, error) {
	var page struct{ Data []string } // with no limit, it is the only one
	err := w.call(w.ctx, "thread/loaded/list", object{}, &page)
	return page.Data, err
}

// discover starts a follower for each of the threads that has none.
func (w *watch) discover(ids ...string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, id := range ids {
		if w.threads[id] == nil {
			w.follower(id).listed = true
		}
	}
}

// call is [Conn.Call] that waits out an overload. Any failure but a refusal ends
// the connection, so that the next one heals what this one could not.
func (w *watch) call(ctx context.Context, method string, params, result any) error {
	wait := backoff.Wait{Next: 50 * time.Millisecond, Limit: 5 * time.Second}
	for {
		err := w.conn.Call(ctx, method, params, result)
		refusal, ok := errors.AsType[*Error](err)
		if !ok {
			w.check(err)
		}
		if !ok || refusal.Code != codeOverloaded {
			return err
		}
		wait.Sleep(ctx)
	}
}

// check ends the connection if err is not nil.
func (w *watch) check(err error) {
	if err != nil {
		w.conn.fail(err)
	}
}
