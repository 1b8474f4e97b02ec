package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/steno/steno"
	"github.com/steno/steno/envelope"
	"github.com/steno/steno/internal/backoff"
	"github.com/steno/steno/store"
)

const (
	// firstOpen is how long a client waits for the store before its session starts without.
	firstOpen = 2 * time.Second
	// retryLimit is how long one write is tried before the store is opened anew.
	retryLimit = 10 * time.Minute
	// outageEnvelopes is so many that only the buffer's bytes bound what waits for the store.
	outageEnvelopes = 1 << 17
)

// A proxyStore is a proxy's store with its viewer and its recorder, which are replaced
// together after a fault.
type proxyStore struct {
	flags      *proxyFlags
	stderr     io.Writer
	endSession func()

	store store.Store // nil while none is open
	site  *site
	rec   *steno.Recorder
}

// reopen closes what is open, and returns a recorder into the store as it is now.
func (p *proxyStore) reopen(ctx context.Context) (*steno.Recorder, error) {
	_ = p.close(ctx) // it has failed, and the proxy has said so
	ctx, cancel := context.WithTimeout(ctx, storeStall)
	defer cancel()
	s, err := p.flags.store.create(ctx)
	if err != nil {
		return nil, err
	}
	p.site, err = p.flags.site.serve(context.WithoutCancel(ctx), s, p.stderr)
	if err != nil && p.flags.strict {
		return nil, errors.Join(err, p.site.close(), s.Close())
	} else if err != nil { // as when an editor starts a second server
		warnf(p.stderr, "%v; the session is recorded all the same", err)
	}
	options := &steno.Options{
		Emit: true, StallTimeout: storeStall,
		OnDamaged: func(threadID string, err error) {
			warnf(p.stderr, "thread %s is no longer recorded: %v", threadID, err)
			if p.flags.strict {
				p.endSession()
			}
		},
		OnBadLine: func(err error) { warnf(p.stderr, "passed on a line without recording it: %v", err) },
	}
	p.flags.recording.apply(options)
	written := s
	if !p.flags.strict {
		written = patientStore{s.(fullStore), p.stderr}
		options.StallTimeout = -1
		options.BufferCount = outageEnvelopes
	}
	sink := steno.Tee(written, p.site.live(s)...)
	p.store = s
	p.rec = steno.New(sink, options)
	return p.rec, nil
}

// check fails once the store's file has been deleted or moved. Any other fault is left to
// the next write, which can wait it out.
func (p *proxyStore) check(ctx context.Context) error {
	if p.store == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	return checkReplaced(ctx, p.store)
}

// close finishes the transcript, for as long as ctx allows.
func (p *proxyStore) close(ctx context.Context) error {
	if p.store == nil {
		return nil
	}
	err := p.rec.Close(ctx)
	reportDrift(p.stderr, p.rec.Stats())
	err = addError(err, p.site.close())
	err = addError(err, p.store.Close())
	p.store = nil
	return err
}

// A patientStore tries a write again that has failed as on a full disk, or has waited
// too long for a lock. The transcript meanwhile waits in the recorder's buffer, and so
// keeps what no rollout has, such as approvals.
type patientStore struct {
	fullStore
	stderr io.Writer
}

// lasting lists the faults of a write that trying it again cannot mend.
var lasting = []error{steno.ErrConflict, store.ErrDamaged, store.ErrReplaced, store.ErrClosed, store.ErrNewerFormat}

func (s patientStore) Write(ctx context.Context, batch []envelope.Envelope) error {
	passing := func(err error) bool {
		return err != nil && ctx.Err() == nil && !slices.ContainsFunc(lasting, func(e error) bool { return errors.Is(err, e) })
	}
	err := s.fullStore.Write(ctx, batch)
	if !passing(err) {
		return err
	}
	warnf(s.stderr, "the store cannot be written; keeping the transcript until it can: %v", err)
	began := time.Now()
	wait := backoff.Wait{Next: 100 * time.Millisecond, Limit: 2 * time.Second}
	for passing(err) && time.Since(began) < retryLimit && wait.Sleep(ctx) {
		err = s.fullStore.Write(ctx, batch)
	}
	if err != nil {
		return fmt.Errorf("after %v of trying: %w", time.Since(began).Round(time.Second), err)
	}
	warnf(s.stderr, "the store is back")
	return nil
}
