package observer

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/steno/steno/appserver/internal/rpc"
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

// A connection is one connection of an observer. It chooses what the recorder is
// shown, and in which order.
type connection struct {
	*observer
	conn *rpc.Conn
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

// connect connects, and records until the connection or ctx ends.
func (o *observer) connect(ctx context.Context) (connected bool, err error) {
	conn, err := rpc.Dial(ctx, o.address, o.Dial)
	if err != nil {
		return false, err
	}
	o.reconnected()
	ctx, cancel := context.WithCancel(ctx)
	c := &connection{observer: o, conn: conn, ctx: ctx, joins: make(chan struct{}, maxJoins), threads: map[string]*follower{}}
	conn.Listen(rpc.Listener{
		Received: c.received,
		Skipped:  func(cause error) error { return o.rec.Missed(ctx, cause) },
	})
	context.AfterFunc(conn.Context(), cancel)
	defer func() {
		cancel()
		c.conn.Abort()
		c.followers.Wait()
		for _, f := range c.threads {
			f.dropTraffic()
		}
	}()

	if err := conn.Initialize(ctx, nil); err != nil {
		return false, c.reason(err)
	}
	o.Logger.Info("connected to Codex", "server", conn.Server())
	return true, c.reason(c.poll())
}

// reason prefers the connection's own error to what its end did to a call.
func (c *connection) reason(err error) error {
	if cause := c.conn.Err(); cause != nil {
		return cause
	}
	return err
}

// poll keeps a follower on each thread that is loaded, or was when last heard of.
func (c *connection) poll() error {
	if c.ThreadID != "" {
		if err := c.confirm(c.ThreadID); err != nil {
			return err
		}
		c.discover(c.ThreadID)
	}
	c.mu.Lock()
	known := slices.Collect(maps.Keys(c.known))
	c.mu.Unlock()
	c.discover(known...)
	if err := c.discoverMissed(); err != nil {
		return err
	}
	for {
		loaded, err := c.loaded()
		if err != nil {
			return err
		}
		c.discover(loaded...)
		select {
		case <-time.After(pollInterval):
		case <-c.rec.Failed():
			return c.rec.Err()
		case <-c.ctx.Done():
			return c.ctx.Err()
		}
	}
}

// confirm fails if the server does not know a thread. It refuses to read a loaded
// one too, while the first turn is making the rollout.
func (c *connection) confirm(id string) error {
	_, _, cause := rpc.ReadThread(c.ctx, c.call, id)
	if !rpc.Refused(cause) {
		return nil
	}
	if loaded, err := c.loaded(); err != nil || slices.Contains(loaded, id) {
		return err
	}
	return fmt.Errorf("%w %s: %w", errUnknownThread, id, cause)
}

func (c *connection) loaded() ([]string, error) {
	var page struct{ Data []string } // with no limit, it is the only one
	err := c.call(c.ctx, "thread/loaded/list", rpc.Object{}, &page)
	return page.Data, err
}

// discover starts a follower for each of the threads that has none.
func (c *connection) discover(ids ...string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, id := range ids {
		if c.threads[id] == nil {
			c.follower(id).listed = true
		}
	}
}

// call is [rpc.Conn.Call] that waits out an overload. Any failure but a refusal ends
// the connection, so that the next one heals what this one could not.
func (c *connection) call(ctx context.Context, method string, params, result any) error {
	wait := backoff.Wait{Next: 50 * time.Millisecond, Limit: 5 * time.Second}
	for {
		err := c.conn.Call(ctx, method, params, result)
		if !rpc.Refused(err) {
			c.check(err)
		}
		if !rpc.Overloaded(err) {
			return err
		}
		wait.Sleep(ctx)
	}
}

// check ends the connection if err is not nil.
func (c *connection) check(err error) {
	if err != nil {
		c.conn.Fail(err)
	}
}
