package claude

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/steno/steno"
	"github.com/steno/steno/envelope"
	"github.com/steno/steno/internal/capture"
)

// StreamArgs returns the arguments with which Claude Code writes all that a [Stream] can use.
// Without the last three a transcript has no live text, no prompts, or no text of sub-agents.
func StreamArgs() []string {
	return []string{
		"-p", "--input-format", "stream-json", "--output-format", "stream-json", "--verbose",
		"--include-partial-messages", "--replay-user-messages", "--forward-subagent-text",
	}
}

// A Stream records what a "claude -p" writes to its stdout as stream-json, in both lanes. It
// is not safe for concurrent use.
type Stream struct {
	rec      *steno.Recorder
	sessions map[string]*streamSession
	lines    int
}

// NewStream returns a Stream that records to rec.
func NewStream(rec *steno.Recorder) *Stream {
	return &Stream{rec: rec, sessions: map[string]*streamSession{}}
}

// Received records one line, and waits while the recorder's buffer is full. A line that is no
// JSON object is not an error: it is reported to [steno.Options.OnBadLine], and leaves a gap
// note if it may have been one.
func (s *Stream) Received(ctx context.Context, data []byte) error {
	if !s.rec.Emitting() {
		return nil
	}
	s.lines++
	l, err := parseLine(data)
	if err != nil {
		return s.skip(ctx, err, bytes.Contains(data, []byte(`{"`)))
	}
	if answer := l["response"].Get("response"); answer.Get("title").Exists() || answer.Get("synthetic").Type == gjson.False {
		return s.each(ctx, func(h *streamSession) { h.asked = true }) // the host has asked for a title, or a question on the side
	}
	id := l.str("session_id")
	if id == "" {
		return nil
	}
	h := s.sessions[id]
	if h == nil {
		h = &streamSession{session: newSession(id)}
		s.sessions[id] = h
	}
	if l.str("type") == "result" {
		if err := h.takeStoredCounts(ctx, s.rec); err != nil {
			return err
		}
	}
	h.advance(l)
	if h.lacksPrompt(l) {
		if err := h.findStoredTurn(ctx, s.rec); err != nil {
			return err
		}
	}
	h.add(l)
	return s.rec.Append(ctx, h.take()...)
}

func (s *Stream) skip(ctx context.Context, cause error, lost bool) error {
	err := s.rec.Missed(ctx, fmt.Errorf("line %d: %w", s.lines, cause))
	if err != nil || !lost {
		return err
	}
	return s.each(ctx, func(h *streamSession) { h.noteBadLine(fmt.Sprint("stream.", h.Now, s.lines)) })
}

// End records that the output has ended: open turns are lost, and side calls are billed. The
// Stream can then take another process.
func (s *Stream) End(ctx context.Context) error {
	defer clear(s.sessions)
	return s.each(ctx, (*streamSession).end)
}

// each changes every session, and records what that makes.
func (s *Stream) each(ctx context.Context, change func(*streamSession)) error {
	var made []envelope.Envelope
	for _, id := range slices.Sorted(maps.Keys(s.sessions)) {
		change(s.sessions[id])
		made = append(made, s.sessions[id].take()...)
	}
	return s.rec.Append(ctx, made...)
}

// Record shows the Stream each line of r, and then its end. A saved capture may be
// compressed with gzip, in UTF-16, pretty-printed or one JSON array.
func (s *Stream) Record(ctx context.Context, r io.Reader) error {
	objects, err := capture.NewObjects(r, `{"type":`)
	if err != nil {
		return err
	}
	defer objects.Close()
	for ctx.Err() == nil {
		object, err := objects.Next()
		switch {
		case errors.Is(err, io.EOF):
			return s.End(ctx)
		case err != nil:
		case object.Text == "": // it is too long
			s.lines = object.Line
			err = s.skip(ctx, object.Validate(), true)
		default:
			s.lines = object.Line - 1
			err = s.Received(ctx, []byte(object.Text))
		}
		if err != nil {
			return errors.Join(err, s.End(ctx))
		}
	}
	return ctx.Err()
}

// captures is Claude Code's [agent.Captures].
type captures struct{}

func (captures) Recognizes(line []byte) bool {
	l, _ := parseLine(line)
	return l.str("type") != "" && l.str("session_id") != "" && l.str("sessionId") == "" || l.str("type") == "control_response"
}

func (captures) Replay(ctx context.Context, rec *steno.Recorder, r io.Reader) error {
	return NewStream(rec).Record(ctx, r)
}
