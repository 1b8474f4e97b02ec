package jetstream

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"time"

	"github.com/nats-io/nats.go"
	natsjs "github.com/nats-io/nats.go/jetstream"

	"github.com/steno/steno/internal/backoff"
	"github.com/steno/steno/store"
	"github.com/steno/steno/store/internal/backend"
)

// A server that is not the leader stays silent, so silence has to time out soon.
// Each further attempt waits longer, which lets a slow link through.
const (
	firstPatience = 2 * time.Second
	maxPatience   = 20 * time.Second
	maxPause      = 250 * time.Millisecond
)

// Codes of nats-server's errors that pass by themselves.
const (
	codeNoCluster   = 10008
	codeNotLeader   = 10009
	codeOffline     = 10118
	codeNoPeers     = 10005
	codeNotReady    = 10163
	codeStoreFailed = 10077 // also of a full stream, which does not pass
	statusTooMany   = 429
	statusNoService = 503
)

// Codes of a server or an account that has no room.
const (
	codeOverLimit = 10002
	codeNoStorage = 10023
)

// errAgain marks a failure that another attempt may not meet.
var errAgain = errors.New("interrupted")

// retry calls try, each time under a deadline, until it succeeds or fails for
// good, ctx ends, the store stalls or it is closed.
func (s *Store) retry(ctx context.Context, try func(context.Context) error) error {
	limit := s.stallTimeout
	if ctx.Value(noStallKey{}) != nil {
		limit = 0
	}
	return backend.Bounded(ctx, limit, func(ctx context.Context) error { return s.persist(ctx, try) })
}

type noStallKey struct{}

// withoutStall returns a context in which the store waits for as long as an outage lasts.
func withoutStall(ctx context.Context) context.Context {
	return context.WithValue(ctx, noStallKey{}, true)
}

func (s *Store) persist(ctx context.Context, try func(context.Context) error) error {
	patience := firstPatience
	wait := backoff.Wait{Next: 2 * time.Millisecond, Limit: maxPause}
	var last error
	for {
		if s.open.Err() != nil {
			return store.ErrClosed
		}
		if err := ctx.Err(); err != nil {
			if last != nil {
				return fmt.Errorf("%w, while NATS was out of reach or had no quorum (%s)", err, last.Error())
			}
			return err
		}
		attempt, cancel := context.WithTimeout(ctx, patience)
		stop := context.AfterFunc(s.open, cancel)
		err := try(attempt)
		stop()
		cancel()
		switch {
		case err == nil:
			return nil
		case ctx.Err() != nil || s.open.Err() != nil:
			continue
		case s.conn.IsClosed():
			return errors.Join(err, s.conn.LastError())
		case !passing(err):
			return err
		case errors.Is(err, context.DeadlineExceeded):
			if denied := s.denied(); denied != nil {
				return denied
			}
			patience = min(patience*3/2, maxPatience)
		}
		last = err
		select {
		case <-time.After(rand.N(wait.Step())):
		case <-ctx.Done():
		}
	}
}

// denied returns the notice that a server sends beside the silence with which it
// meets a forbidden request, or nil.
func (s *Store) denied() error {
	if err := s.conn.LastError(); errors.Is(err, nats.ErrPermissionViolation) {
		return err
	}
	return nil
}

// passing reports whether err is one of those that an election, a reconnection
// or a busy server causes.
func passing(err error) bool {
	if api, ok := errors.AsType[*natsjs.APIError](err); ok {
		switch api.ErrorCode {
		case codeNoCluster, codeNotLeader, codeOffline, codeNotReady:
			return true
		case codeStoreFailed:
			return api.Description == "store is closed" // the server is shutting down
		case 0: // from Raft
			return api.Code == statusNoService
		}
		if api.Code == statusTooMany {
			return true
		}
	}
	for _, target := range []error{
		errAgain, context.DeadlineExceeded, nats.ErrTimeout, nats.ErrNoResponders, natsjs.ErrNoStreamResponse,
		nats.ErrReconnectBufExceeded, nats.ErrConnectionReconnecting, nats.ErrDisconnected,
	} {
		if errors.Is(err, target) {
			return true
		}
	}
	_, broken := errors.AsType[*net.OpError](err)
	return broken
}

// hasCode reports whether err is the server's, with the given code.
func hasCode(err error, code natsjs.ErrorCode) bool {
	api, ok := errors.AsType[*natsjs.APIError](err)
	return ok && api.ErrorCode == code
}
