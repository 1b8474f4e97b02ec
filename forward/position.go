package forward

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/steno/steno"
)

var errNoCursor = errors.New("the server has not told its cursor")

// Position returns the seq after the last one in the window, or else after the
// server's cursor. An ack has no total and no model: those are known only while
// this sink wrote the thread's last envelopes, and not 256 threads ago.
//
// Position waits 2 s at most, and not at all in a known outage. Without an answer
// it calls the thread new, and holds it back until the server tells. If the
// server then has the thread, the sink drops the second session_started and
// renumbers the rest on the wire to follow the cursor.
func (s *Sink) Position(ctx context.Context, threadID string) (steno.Position, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.refusal(); err != nil {
		return steno.Position{}, err
	}
	t := s.thread(threadID)
	if t.numbered && t.running {
		return t.position(), nil
	}
	if t.shift != 0 {
		t.mark.next += t.shift
		t.mark.skipped = nil
	}
	t.asking = true
	t.numbered = false
	t.guessed = false
	t.next = 0
	t.shift = 0
	s.wake(t)

	patience, cancel := context.WithTimeout(ctx, cursorWait)
	defer cancel()
	_ = s.await(patience, func() bool { return !t.asking || t.stopped || s.troubled > 0 }) // t tells how it went
	if err := cmp.Or(s.refusal(), ctx.Err()); err != nil {
		return steno.Position{}, err
	}
	if t.asking {
		t.numbered = true
		t.guessed = true
		s.setTrouble(t, cmp.Or(t.trouble, errNoCursor))
	}
	return t.position(), nil
}

// anchor takes the server's cursor for a thread that asked.
func (s *Sink) anchor(t *thread, cursor int64) error {
	t.asking = false
	switch {
	case !t.numbered:
		t.numbered = true
		t.next = cursor + 1
		t.unsent = cursor + 1
	case cursor <= 0: // at most a session_started, which a thread has once
	case t.guessed:
		t.shift = cursor
		t.unsent = 1
		s.dropThrough(t, 0)
	case cursor >= t.unsent:
		return fmt.Errorf("%w: it stands at seq %d, and would skip from %d", ErrServerAhead, cursor, t.unsent)
	}
	return nil
}
