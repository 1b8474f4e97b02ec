package stenotest

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"
	"time"
)

// An object is a JSON object of strings, numbers, lists and other objects.
type object = map[string]any

// A stream is one response, as server-sent events. The status line waits for
// the first event, so that a reply can still choose an HTTP error.
type stream struct {
	ctx   context.Context
	w     http.ResponseWriter
	id    string // empty until the first event
	ended bool
	bill  *Bill
}

// newID returns an id that no other model gives, so that a thread can be
// resumed against a new one.
func newID(prefix string) string { return prefix + "_" + rand.Text() }

// over reports whether a step has ended the response or Codex has hung up.
func (s *stream) over() bool { return s.ended || s.ctx.Err() != nil }

func (s *stream) open() {
	if s.id != "" {
		return
	}
	s.id = newID("resp")
	s.w.Header().Set("Content-Type", "text/event-stream")
	s.send("response.created", object{"response": object{"id": s.id}})
}

// send writes and flushes one event, unless the response is over.
func (s *stream) send(kind string, event object) {
	if s.over() {
		return
	}
	s.open()
	event["type"] = kind
	data, err := json.Marshal(event)
	if err == nil {
		_, err = fmt.Fprintf(s.w, "event: %s\ndata: %s\n\n", kind, data)
	}
	if err != nil {
		s.ended = true
	} else if f, ok := s.w.(http.Flusher); ok {
		f.Flush()
	}
}

func (s *stream) itemAdded(item object) {
	s.send("response.output_item.added", object{"item": item})
}

func (s *stream) itemDone(item object) {
	s.send("response.output_item.done", object{"item": item})
}

func (s *stream) pause(d time.Duration) {
	if d <= 0 {
		return
	}
	select {
	case <-time.After(d):
	case <-s.ctx.Done():
	}
}

func (s *stream) complete() {
	s.open()
	response := object{"id": s.id}
	if b := s.bill; b != nil {
		response["usage"] = object{
			"input_tokens":          b.Input,
			"input_tokens_details":  object{"cached_tokens": b.Cached, "cache_write_tokens": b.CacheWrite},
			"output_tokens":         b.Output,
			"output_tokens_details": object{"reasoning_tokens": b.Reasoning},
			"total_tokens":          b.Input + b.Output,
		}
	}
	s.send("response.completed", object{"response": response})
}

func (s *stream) fail(status int, message string) {
	if s.id == "" {
		writeError(s.w, status, message)
	} else {
		s.send("response.failed", object{"response": object{
			"id": s.id, "status": "failed", "error": object{"message": message},
		}})
	}
	s.ended = true
}

func writeError(w http.ResponseWriter, status int, message string) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(object{"error": object{"message": message}}) // fails only if Codex is gone
}
