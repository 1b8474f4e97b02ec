package forward

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/steno/steno/internal/backoff"
)

// wake tells a thread's sender of new work, and starts one if there is none.
func (s *Sink) wake(t *thread) {
	if !t.running {
		t.running = true
		s.senders.Go(func() { s.run(t) })
	}
	select {
	case t.work <- struct{}{}:
	default:
	}
}

// run is a thread's sender. It holds s.mu except while it waits, and ends when
// the server has persisted all of the thread.
func (s *Sink) run(t *thread) {
	s.mu.Lock()
	defer s.mu.Unlock()
	defer s.retire(t)
	polls := backoff.Wait{Next: minPoll, Limit: maxPoll}
	var pollAt time.Time
	for s.ctx.Err() == nil && !t.stopped {
		var b batch
		switch {
		case t.asking:
			b = batch{last: -1, question: true}
		case len(t.window) > 0 && t.unsent < t.next:
			b = s.cut(t, t.unsent)
			polls.Next = minPoll
		case len(t.window) > 0 && !time.Now().Before(pollAt):
			// The server skips a repeat, and its ack says how far it has persisted.
			b = s.cut(t, t.next-1)
			polls.Step()
		case len(t.live) > 0:
			b = s.cut(t, t.next)
		case len(t.window) > 0:
			s.sleep(time.Until(pollAt), t.work)
			continue
		default:
			return
		}
		if err := s.deliver(t, b); err != nil {
			s.stop(t, err)
		}
		if polls.Next == maxPoll && !t.stopped {
			s.setAside(t, olderServerLacks) // only time tells an older server from a slow one
		}
		if b.last >= 0 {
			pollAt = time.Now().Add(polls.Next)
		}
		s.broadcast()
	}
}

// deliver sends b until the server answers. An error is terminal.
func (s *Sink) deliver(t *thread, b batch) error {
	wait := backoff.Wait{Next: minBackoff, Limit: maxBackoff}
	for s.ctx.Err() == nil {
		s.mu.Unlock()
		a, err := s.exchange(t.id, b.encode())
		if err != nil && s.ctx.Err() == nil {
			s.opts.Logger.Warn("a batch was not delivered", "thread", t.id, "cause", err)
		}
		s.mu.Lock()
		if err == nil {
			s.setTrouble(t, nil)
			return s.applyAck(t, b, a)
		}
		b.entries = slices.DeleteFunc(b.entries, func(e *entry) bool { return e.Ephemeral })
		switch tooLarge := errors.Is(err, ErrTooLarge); {
		case errors.Is(err, ErrRejected), tooLarge && len(b.entries) == 1 && !b.live:
			return err
		case tooLarge && len(b.entries) == 0:
			return nil
		case tooLarge:
			b.entries = b.entries[:(len(b.entries)+1)/2]
			b.last = b.entries[len(b.entries)-1].Seq
			b.live = false
			continue
		}
		s.setTrouble(t, err)
		s.broadcast()
		s.sleep(wait.Step(), nil)
		if len(b.entries) == 0 && !b.question {
			s.setTrouble(t, nil)
			break
		}
	}
	return nil
}

// exchange sends one batch, as soon as the bound on concurrency allows.
func (s *Sink) exchange(threadID string, batch []byte) (ack, error) {
	select {
	case s.slots <- struct{}{}:
		defer func() { <-s.slots }()
	case <-s.ctx.Done():
		return ack{}, ErrClosed
	}
	return exchange(s.ctx, s.transport, s.opts.SendTimeout, threadID, batch)
}

// applyAck applies the rules of an ack that is not a rejection.
func (s *Sink) applyAck(t *thread, b batch, a ack) error {
	if b.question {
		return s.anchor(t, a.accepted)
	}
	if b.last < 0 {
		return nil
	}
	t.sent = max(t.sent, b.last+t.shift)
	if err := a.judge(b.last+t.shift, t.sent); err != nil {
		return err
	}
	unsent := b.last + 1
	if a.expected >= 0 {
		unsent = a.expected - t.shift
		if unsent < t.first() {
			s.takeBack(t)
		}
		if unsent < t.first() || unsent > t.next {
			return fmt.Errorf("%w: it expects seq %d, and the window holds %d to %d",
				ErrCursorLost, a.expected, t.first()+t.shift, t.next-1+t.shift)
		}
	}
	if err := t.resends.count(a, t.unsent+t.shift); err != nil {
		return err
	}
	t.unsent = unsent
	s.dropThrough(t, min(a.persisted-t.shift, unsent-1))
	s.setAside(t, noServerKnows)
	return nil
}

// stop ends a thread for good. Its envelopes stay in the window, to be counted.
func (s *Sink) stop(t *thread, cause error) {
	err := &ThreadError{ThreadID: t.id, Err: cause}
	t.stopped = true
	if s.fault == nil {
		s.fault = err
		close(s.failed)
	}
	s.mu.Unlock()
	defer s.mu.Lock()
	s.opts.Logger.Error("a thread's transcript has failed", "cause", err)
}

// retire forgets a thread that has nothing left. A shift is kept, since the
// writer goes on with its own numbers until it asks for the position again.
func (s *Sink) retire(t *thread) {
	t.running = false
	s.setTrouble(t, nil)
	if len(t.window) == 0 {
		t.window = nil
		if t.shift == 0 {
			delete(s.threads, t.id)
			if t.numbered {
				t.mark.moveTo(t.next)
			}
			if t.numbered || t.marked {
				s.recent.put(t.mark)
			}
		}
	}
}

// sleep waits for d, for work or for Close, letting go of s.mu meanwhile.
func (s *Sink) sleep(d time.Duration, work <-chan struct{}) {
	s.mu.Unlock()
	defer s.mu.Lock()
	select {
	case <-time.After(d):
	case <-work:
	case <-s.ctx.Done():
	}
}
