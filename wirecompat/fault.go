package wirecompat

import "errors"

// A Fault is something that goes wrong with one batch.
type Fault int

// The faults that a [Server] can play.
const (
	NoFault   Fault = iota // the batch is taken as usual
	LostBatch              // the batch never arrives, and Send returns ErrLost
	LostAck                // the batch is taken, and Send returns ErrLost
	Restart                // the server forgets what it has not persisted, and then gets the batch
	Reject                 // the server refuses this batch and all later ones of its thread
)

// ErrLost is the transport error of a lost batch or ack.
var ErrLost = errors.New("wirecompat: the connection was lost")

// Inject queues faults, one for each of the next batches of any thread. The empty
// batch that asks for a cursor counts as one.
func (s *Server) Inject(faults ...Fault) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.faults = append(s.faults, faults...)
}

func (s *Server) nextFault() (f Fault) {
	if len(s.faults) > 0 {
		f = s.faults[0]
		s.faults = s.faults[1:]
	}
	return f
}

func (s *Server) restart() {
	for _, t := range s.threads {
		t.persisted = s.persistedSeq(t) + 1
		t.accepted = t.accepted[:t.persisted]
		t.history = nil
	}
}
