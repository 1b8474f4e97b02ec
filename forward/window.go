package forward

import (
	"fmt"
	"slices"

	"github.com/steno/steno/envelope"
)

// A load is an amount of envelopes.
type load struct{ count, bytes int }

func (l load) plus(m load) load             { return load{l.count + m.count, l.bytes + m.bytes} }
func (l load) minus(m load) load            { return load{l.count - m.count, l.bytes - m.bytes} }
func (l load) within(count, bytes int) bool { return l.count <= count && l.bytes <= bytes }

// An entry is an envelope that waits. It does not change once a thread has it.
type entry struct {
	envelope.Envelope
	load load
	// before, on an ephemeral, is the seq of the canonical envelope that follows it.
	before int64
}

// A thread is one transcript on its way. Its seqs are the writer's; the server's
// are higher by shift.
type thread struct {
	id     string
	window []*entry // canonical and consecutive, up to next
	live   []*entry // ephemeral
	// next is the seq that Write must bring, if numbered.
	next     int64
	numbered bool
	// unsent is the first seq that the server has not accepted.
	unsent int64
	// asking holds the thread back until the server has told its cursor.
	asking bool
	// guessed says that Position called the thread new without that answer.
	guessed bool
	shift   int64
	// sent is the highest of the server's seqs that a batch has had.
	sent int64
	// mark is where the billing stood after the last envelope written, if marked.
	mark    mark
	marked  bool
	resends resends

	trouble          error // why the server is out of reach, or nil
	running, stopped bool
	work             chan struct{}
}

// first returns the lowest seq that the server has not persisted.
func (t *thread) first() int64 { return t.next - int64(len(t.window)) }

// measure copies a batch, and returns the room that it needs in the window.
func measure(batch []envelope.Envelope) (entries []*entry, need load, err error) {
	var line []byte
	for i := range batch {
		e := &batch[i]
		if e.ThreadID == "" || e.Seq < 0 {
			return nil, need, fmt.Errorf("forwarding: a %s envelope has no thread or a negative seq", e.Kind)
		}
		if line, err = e.AppendJSON(line[:0]); err != nil {
			return nil, need, fmt.Errorf("forwarding thread %q, seq %d: %w", e.ThreadID, e.Seq, err)
		}
		entries = append(entries, &entry{Envelope: *e, load: load{1, len(line)}})
		if !e.Ephemeral {
			need = need.plus(entries[i].load)
		}
	}
	return entries, need, nil
}

func (s *Sink) thread(id string) *thread {
	t := s.threads[id]
	if t == nil {
		t = &thread{id: id, work: make(chan struct{}, 1)}
		t.mark, t.marked = s.recent.take(id)
		s.threads[id] = t
	}
	return t
}

// hold puts a canonical envelope in the window.
func (s *Sink) hold(t *thread, e *entry) {
	if !t.numbered {
		t.numbered = true
		t.unsent = e.Seq
		// Numbers from elsewhere, such as a Tee's first sink, may be taken on the server.
		t.asking = t.asking || !t.marked || t.mark.next != e.Seq
	}
	t.next = e.Seq + 1
	t.mark.follow(&e.Envelope)
	if e.Seq == 0 && t.shift > 0 {
		return // the server has its session_started
	}
	t.window = append(t.window, e)
	s.window = s.window.plus(e.load)
}

// dropThrough lets go of the canonical envelopes up to and including seq.
func (s *Sink) dropThrough(t *thread, seq int64) {
	for len(t.window) > 0 && t.window[0].Seq <= seq {
		s.window = s.window.minus(t.window[0].load)
		t.window[0] = nil
		t.window = t.window[1:]
	}
}

// offer queues an ephemeral in place of its item's last, if it can go out soon.
func (s *Sink) offer(t *thread, e *entry) {
	s.dropLive(t, func(old *entry) bool {
		return old.ItemID == e.ItemID && old.TurnID == e.TurnID && old.Kind == e.Kind
	})
	if t.trouble != nil || e.load.bytes+len("[]") > s.opts.BatchBytes ||
		!s.live.plus(e.load).within(maxLiveCount, maxLiveBytes) {
		return
	}
	e.before = t.next
	t.live = append(t.live, e)
	s.live = s.live.plus(e.load)
}

func (s *Sink) dropLive(t *thread, which func(*entry) bool) {
	t.live = slices.DeleteFunc(t.live, func(e *entry) bool {
		if !which(e) {
			return false
		}
		s.live = s.live.minus(e.load)
		return true
	})
}

// setTrouble notes whether the server is out of a thread's reach. Ephemerals do
// not outlast that.
func (s *Sink) setTrouble(t *thread, err error) {
	if t.trouble != nil {
		s.troubled--
	}
	t.trouble = err
	if err != nil {
		s.troubled++
		s.dropLive(t, func(*entry) bool { return true })
	}
}
