package wirecompat

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"sync"
)

// A Server mirrors the receiving server, in memory. The zero value is a current
// server that persists at once. Set its fields before the first call; it is then
// safe for concurrent use.
type Server struct {
	// Older makes it a server from before the ephemeral lane, plans and bills. It
	// skips those kinds and their members, and takes an ephemeral for a seq 0.
	Older bool
	// PersistLag is how many more batches of its thread arrive before a batch is persisted.
	PersistLag int

	mu      sync.Mutex
	threads map[string]*thread
	faults  []Fault
}

type thread struct {
	accepted  []Record // by seq
	persisted int      // how many of accepted
	history   []int    // len(accepted) after each batch that is not yet persisted
	relayed   []Record
	rejected  bool
}

type ack struct {
	Accepted  int  `json:"accepted_seq"`
	Persisted int  `json:"persisted_seq"`
	Expected  *int `json:"expected_next_seq"`
	Rejected  bool `json:"rejected"`
}

// Send takes a JSON array of one thread's envelopes, and returns the ack. It
// skips a seq that it has, and stops at a gap to ask for a resend. A batch that
// it cannot read is an error, and changes nothing.
func (s *Server) Send(ctx context.Context, threadID string, batch []byte) ([]byte, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	records, err := s.read(batch)
	if err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	t, fault := s.thread(threadID), s.nextFault()
	switch fault {
	case LostBatch:
		return nil, ErrLost
	case Restart:
		s.restart()
	case Reject:
		t.rejected = true
	}
	a := ack{Accepted: -1, Persisted: -1, Rejected: t.rejected}
	if !t.rejected {
		a.Expected = t.take(records)
		t.history = append(t.history, len(t.accepted))
		if len(t.history) > s.PersistLag {
			t.persisted = t.history[0]
			t.history = t.history[1:]
		}
	}
	if fault == LostAck {
		return nil, ErrLost
	}
	if !t.rejected {
		a.Accepted = len(t.accepted) - 1
		a.Persisted = s.persistedSeq(t)
	}
	return json.Marshal(a)
}

// persistedSeq is that of the last envelope stored. It never reaches one of an unknown
// kind, which is accepted and dropped.
func (s *Server) persistedSeq(t *thread) int {
	seq := t.persisted - 1
	for seq >= 0 && !s.stores(&t.accepted[seq]) {
		seq--
	}
	return seq
}

func (s *Server) stores(r *Record) bool { return r.ContractVersion == 1 && knows(r.Kind, s.Older) }

func (s *Server) read(batch []byte) ([]Record, error) {
	var elements []json.RawMessage
	if err := json.Unmarshal(batch, &elements); err != nil || elements == nil {
		return nil, fmt.Errorf("wirecompat: the batch %.40q is not a JSON array", batch)
	}
	records := make([]Record, len(elements))
	for i, element := range elements {
		var err error
		records[i], err = decode(element, s.Older)
		if err != nil {
			return nil, fmt.Errorf("wirecompat: envelope %d of the batch: %w", i, err)
		}
	}
	return records, nil
}

// take returns the seq that it expected, if it met a gap.
func (t *thread) take(records []Record) *int {
	for _, r := range records {
		switch next := len(t.accepted); {
		case r.Ephemeral:
			t.relayed = append(t.relayed, r)
		case r.Seq == int64(next) && next > 0 && t.accepted[next-1].Kind == "session_ended": // it is dropped
		case r.Seq == int64(next):
			t.accepted = append(t.accepted, r)
		case r.Seq > int64(next):
			return &next
		}
	}
	return nil
}

func (s *Server) thread(id string) *thread {
	if s.threads == nil {
		s.threads = map[string]*thread{}
	}
	if s.threads[id] == nil {
		s.threads[id] = &thread{}
	}
	return s.threads[id]
}

// Transcript returns what a thread has persisted, of the kinds that the server knows.
func (s *Server) Transcript(threadID string) []Record { return s.persisted(threadID, true) }

// Skipped returns the envelopes of unknown kinds that the server has dropped.
func (s *Server) Skipped(threadID string) []Record { return s.persisted(threadID, false) }

// Relayed returns a thread's ephemerals, in the order of arrival.
func (s *Server) Relayed(threadID string) []Record {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.thread(threadID).relayed)
}

func (s *Server) persisted(threadID string, known bool) (records []Record) {
	s.mu.Lock()
	defer s.mu.Unlock()
	t := s.thread(threadID)
	for seq, r := range t.accepted {
		if s.stores(&r) == known && (!known || seq < t.persisted) {
			records = append(records, r)
		}
	}
	return records
}
