// Package ledger decides what enters a transcript, and under which number.
//
// A [Thread] knows what one transcript has so far, from the sink's history or from
// having admitted it. Start at [Thread.Admit]: it drops what is there already (facts.go),
// also under other ids (names.go), bills what was spent out of sight (bills.go), closes what
// an earlier process left open (open.go) and the gaps that history fills (gaps.go), and keeps
// a deleted thread's past out (removal.go). A [Ledger] keeps the threads in recent use.
package ledger

import "container/list"

// Idle threads are forgotten, least recently used first, while there are more
// than maxThreads, or more than minThreads with over maxKeys between them.
const (
	minThreads = 16
	maxThreads = 1024
	maxKeys    = 64 << 10
)

// A Ledger holds the threads in recent use. It is not safe for concurrent use.
type Ledger struct {
	threads map[string]*Thread
	idle    list.List // of *Thread with nothing open, least recently used first
	keys    int       // in the idle threads
	// closed has the idle threads that the next Sweep forgets.
	closed map[string]*Thread
	// forgotten has the next seq of each forgotten thread. It is nil if the sink
	// can be asked.
	forgotten map[string]int64
}

// New returns an empty Ledger. If stored, the caller loads each thread from the
// sink; otherwise the Ledger remembers for good how far each has counted.
func New(stored bool) *Ledger {
	l := &Ledger{threads: map[string]*Thread{}, closed: map[string]*Thread{}}
	if !stored {
		l.forgotten = map[string]int64{}
	}
	return l
}

// Find returns a thread, or nil if it must be loaded and added.
func (l *Ledger) Find(id string) *Thread { return l.threads[id] }

// Len returns the number of threads held.
func (l *Ledger) Len() int { return len(l.threads) }

// Add takes in a thread that was not found.
func (l *Ledger) Add(t *Thread) {
	l.threads[t.id] = t
	if next, ok := l.forgotten[t.id]; ok {
		delete(l.forgotten, t.id)
		t.Resume(next, t.billing)
	}
}

// Followed returns the threads in which a live source of this process has a turn open.
func (l *Ledger) Followed() []string {
	var ids []string
	for id, t := range l.threads {
		if t.Followed() {
			ids = append(ids, id)
		}
	}
	return ids
}

// Written says that t has been used, and that all it admitted is in the sink.
func (l *Ledger) Written(t *Thread) {
	l.unlist(t)
	if len(t.open) > 0 {
		return
	}
	t.element = l.idle.PushBack(t)
	t.weight = t.facts.len()
	l.keys += t.weight
}

// Close has the next Sweep forget an idle thread, unless it is used before then.
func (l *Ledger) Close(id string) {
	if t := l.threads[id]; t != nil && t.element != nil {
		l.closed[id] = t
	}
}

// Sweep forgets the closed threads. No envelope from before their Close may still be
// on its way: a thread that is loaded again counts as having been out of sight.
func (l *Ledger) Sweep() {
	for _, t := range l.closed {
		l.Forget(t)
	}
}

// Trim forgets idle threads until the Ledger is within its bounds.
func (l *Ledger) Trim() {
	for l.idle.Len() > maxThreads || l.idle.Len() > minThreads && l.keys > maxKeys {
		t := l.idle.Front().Value.(*Thread)
		l.Forget(t)
		if l.forgotten != nil {
			l.forgotten[t.id] = t.next
		}
	}
}

// Forget drops t, so that it is loaded again.
func (l *Ledger) Forget(t *Thread) {
	l.unlist(t)
	delete(l.threads, t.id)
}

func (l *Ledger) unlist(t *Thread) {
	if t.element == nil {
		return
	}
	l.idle.Remove(t.element)
	l.keys -= t.weight
	t.element = nil
	delete(l.closed, t.id)
}
