// Package ledger decides what enters a transcript, and under which number.
//
// It knows what each thread has so far, from the sink's history or from having
// admitted it. It drops what is there already, lets a real outcome supersede a
// provisional one, and closes what an earlier process left open.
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
	idle    list.List // of *Thread, least recently used first
	keys    int       // in the idle threads
	// released has the idle threads that the next Sweep forgets.
	released map[string]*Thread
	// forgotten has the next seq of each forgotten thread. It is nil if the sink
	// can be asked.
	forgotten map[string]int64
}

// New returns an empty Ledger. If stored, the caller loads each thread from the
// sink; otherwise the Ledger remembers for good how far each has counted.
func New(stored bool) *Ledger {
	l := &Ledger{threads: map[string]*Thread{}, released: map[string]*Thread{}}
	if !stored {
		l.forgotten = map[string]int64{}
	}
	return l
}

// Find returns a thread, or nil if it must be loaded and added.
func (l *Ledger) Find(id string) *Thread { return l.threads[id] }

// Add takes in a thread that was not found.
func (l *Ledger) Add(t *Thread) {
	l.threads[t.id] = t
	if next, ok := l.forgotten[t.id]; ok {
		delete(l.forgotten, t.id)
		t.Resume(next, Mark{})
	}
}

// Rest says that t has been used, and that all it admitted has been written.
func (l *Ledger) Rest(t *Thread) {
	l.unlist(t)
	if len(t.open) > 0 {
		return
	}
	t.element, t.weight = l.idle.PushBack(t), len(t.seen)+len(t.twins)
	l.keys += t.weight
}

// Release has the next Sweep forget an idle thread, unless it is used before then.
func (l *Ledger) Release(id string) {
	if t := l.threads[id]; t != nil && t.element != nil {
		l.released[t.id] = t
	}
}

// Sweep forgets the released threads. No envelope from before their release may
// still be on its way: a thread that is loaded again counts as having been out of sight.
func (l *Ledger) Sweep() {
	for _, t := range l.released {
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
	if t.element != nil {
		l.idle.Remove(t.element)
		l.keys -= t.weight
		t.element = nil
		delete(l.released, t.id)
	}
}
