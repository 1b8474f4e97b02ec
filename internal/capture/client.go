package capture

import (
	"bytes"
	"container/list"
	"errors"
	"io"
)

// maxAhead bounds the bytes of client messages that wait for their place.
const maxAhead = 64 << 20

var errUnplaced = errors.New("no place for this message turned up in the server's stream")

// A clientFile finds the messages of a separate client file that belong next to
// the server's. It reads ahead no further than it must.
type clientFile struct {
	in   *Reader
	skip func(Message) // takes what is of no use
	max  int

	ahead list.List // of Message, in the file's order
	index map[slot][]*list.Element
	size  int
}

// A slot is what the server's stream calls for. The ids of the two directions
// overlap, so the kind is part of it.
type slot struct {
	kind Kind
	id   string
}

// weight is about the memory that m takes while it waits.
func weight(m Message) int { return len(m.Text) + 256 }

// openClient reads r up to its first request. It returns a [*FormatError] if r
// holds something, and it is not what a client sends.
func openClient(r io.Reader, maxLine int, skip func(Message)) (*clientFile, error) {
	in, err := NewReader(r, maxLine)
	if err != nil {
		return nil, err
	}
	in.sides.client = true
	c := &clientFile{in: in, skip: skip, max: maxAhead, index: map[slot][]*list.Element{}}
	var seen evidence
	for c.size < c.max {
		m, err := c.advance()
		switch {
		case errors.Is(err, io.EOF) && in.sides.server:
			return nil, &FormatError{Missing: "client", LooksLike: serverOutput}
		case errors.Is(err, io.EOF) && c.ahead.Len() == 0 && seen.looksLike != "":
			return nil, &FormatError{Missing: "client", LooksLike: seen.looksLike}
		case errors.Is(err, io.EOF), err == nil && m.Sent && m.Kind == Request:
			return c, nil
		case err != nil:
			return nil, err
		}
		seen.add(m)
	}
	return c, nil
}

// counterpart returns the request that the server's response m answers, or the
// answer to its request m. It returns nil if the client sent none.
func (c *clientFile) counterpart(m Message) ([]byte, error) {
	want := slot{Request, m.id}
	if m.Kind == Request {
		want.kind = Response
	}
	for len(c.index[want]) == 0 {
		if c.size >= c.max {
			if want.kind == Response {
				return nil, nil // an answer need not exist, so none is worth giving up a request for
			}
			oldest := c.ahead.Front().Value.(Message)
			c.remove(slot{oldest.Kind, oldest.id})
			c.skip(Message{Line: oldest.Line, Err: errUnplaced})
			continue
		}
		// The end is not remembered: the file may still be growing.
		if _, err := c.advance(); errors.Is(err, io.EOF) {
			return nil, nil
		} else if err != nil {
			return nil, err
		}
	}
	return c.remove(want).Text, nil
}

// advance reads one message, and keeps it if the stream may call for it.
func (c *clientFile) advance() (Message, error) {
	m, err := c.in.Next()
	switch {
	case err != nil:
	case m.Kind == Invalid:
		c.skip(m)
	case m.Sent && m.Kind != Notification:
		m.Text = bytes.Clone(m.Text)
		s := slot{m.Kind, m.id}
		c.index[s] = append(c.index[s], c.ahead.PushBack(m))
		c.size += weight(m)
	}
	return m, err
}

// remove takes out the oldest message for s. Ids start again with each connection.
func (c *clientFile) remove(s slot) Message {
	m := c.ahead.Remove(c.index[s][0]).(Message)
	c.index[s] = c.index[s][1:]
	if len(c.index[s]) == 0 {
		delete(c.index, s)
	}
	c.size -= weight(m)
	return m
}

// finish reads the rest of the file for its bad lines.
func (c *clientFile) finish() error {
	for {
		m, err := c.in.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if m.Kind == Invalid {
			c.skip(m)
		}
	}
}
