package jetstream

import (
	"context"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/steno/steno/envelope"
	"github.com/steno/steno/store"
)

const (
	// relayCount and relayBytes bound the snapshots that wait, at either end.
	relayCount = 4096
	relayBytes = 32 << 20
	// redial is the least time between two attempts to open the relay's connection.
	redial = time.Second
	// unplaced is the NextSeq of a snapshot whose thread the relay does not know.
	unplaced = -1
)

// A relay publishes a store's ephemerals. It has a goroutine and a connection of
// its own, both made at the first of them, so that neither their bulk nor a
// server's refusal of them reaches a write.
type relay struct {
	start sync.Once
	queue chan outgoing
	bytes atomic.Int64

	mu    sync.Mutex
	next  map[string]int64 // by thread, the seq after the last that was given to Write
	epoch int64            // grows whenever next loses a thread
}

// An outgoing is a snapshot that waits, with the epoch in which it was written.
type outgoing struct {
	store.Snapshot
	epoch int64
}

// place returns the ephemerals of batch, each with its place. It is called before
// the batch is written.
func (r *relay) place(batch []envelope.Envelope) (snapshots []outgoing) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for i := range batch {
		e := &batch[i]
		next, known := r.next[e.ThreadID]
		switch {
		case !e.Ephemeral:
			for j := 0; !known && j < len(snapshots); j++ {
				if snapshots[j].Envelope.ThreadID == e.ThreadID {
					snapshots[j].NextSeq = e.Seq
				}
			}
			r.note(e.ThreadID, e.Seq+1)
		case known:
			snapshots = append(snapshots, outgoing{store.Snapshot{Envelope: *e, NextSeq: next}, r.epoch})
		default:
			snapshots = append(snapshots, outgoing{store.Snapshot{Envelope: *e, NextSeq: unplaced}, r.epoch})
		}
	}
	return snapshots
}

func (r *relay) note(threadID string, next int64) {
	if _, known := r.next[threadID]; r.next == nil || !known && len(r.next) == maxHeads {
		r.next = map[string]int64{}
		r.epoch++
	}
	r.next[threadID] = next
}

// forget drops the place of a thread that is at rest, or whose write has failed.
func (r *relay) forget(threadID string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.next, threadID)
	r.epoch++
}

// pass queues what there is room for, and never waits.
func (s *Store) pass(snapshots []outgoing) {
	r := &s.relay
	for _, snapshot := range snapshots {
		r.start.Do(func() {
			r.queue = make(chan outgoing, relayCount)
			go s.publishSnapshots()
		})
		if r.bytes.Load() >= relayBytes {
			return
		}
		select {
		case r.queue <- snapshot:
			r.bytes.Add(int64(snapshot.Envelope.Size()))
		default:
			return
		}
	}
}

func (s *Store) publishSnapshots() {
	var conn *nats.Conn
	var dialed time.Time
	for {
		var snapshot outgoing
		select {
		case snapshot = <-s.relay.queue:
			s.relay.bytes.Add(-int64(snapshot.Envelope.Size()))
		case <-s.open.Done():
			if conn != nil {
				conn.Close()
			}
			return
		}
		if (conn == nil || conn.IsClosed()) && time.Since(dialed) >= redial {
			conn, _ = s.dial(s.open) // a write reports what is wrong with the server
			dialed = time.Now()
		}
		if conn == nil || snapshot.NextSeq == unplaced && !s.locate(&snapshot) {
			continue
		}
		if body := fit(snapshot.Envelope, int(conn.MaxPayload())-slack); body != nil {
			header := nats.Header{nextSeqHeader: {strconv.FormatInt(snapshot.NextSeq, 10)}}
			_ = conn.PublishMsg(&nats.Msg{Subject: s.liveSubject(), Header: header, Data: body}) // the next one replaces it
		}
	}
}

// locate places a snapshot at the end of its stored thread. It fails if the thread
// may have been placed since, because a later write may have ended the item.
func (s *Store) locate(snapshot *outgoing) bool {
	ctx, cancel := context.WithTimeout(s.open, firstPatience)
	defer cancel()
	id := snapshot.Envelope.ThreadID
	head, err := s.last(ctx, s.runsOf(id))
	s.relay.mu.Lock()
	defer s.relay.mu.Unlock()
	if _, placed := s.relay.next[id]; placed || snapshot.epoch != s.relay.epoch || err != nil {
		return false
	}
	snapshot.NextSeq = head.Thread.NextSeq
	s.relay.note(id, snapshot.NextSeq)
	return true
}

// fit returns the JSON of e with its content cut to make it at most room bytes, or
// nil if that cannot be done.
func fit(e envelope.Envelope, room int) []byte {
	for {
		body, err := e.AppendJSON(nil)
		content := &e.Text
		if len(e.ToolResult) > len(e.Text) {
			content = &e.ToolResult
		}
		switch {
		case err != nil:
			return nil
		case len(body) <= room:
			return body
		case len(e.ToolInputJSON) > max(len(*content), len("{}")):
			e.ToolInputJSON = "{}" // a part of it would be no JSON
		case *content == "" || room <= 0:
			return nil
		default:
			keep := int64(len(*content)) * int64(room) / int64(len(body)) * 15 / 16
			*content = strings.ToValidUTF8((*content)[:keep], "")
		}
		e.Truncated = true
	}
}
