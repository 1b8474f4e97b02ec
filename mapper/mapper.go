// Package mapper turns the JSON-RPC traffic of codex app-server into envelopes.
//
// A [Mapper] follows one connection, with any number of threads on it. It does no
// I/O, reads no clock and starts no goroutine, so the same traffic always gives
// the same envelopes. They are not numbered: that, pacing and delivery are the
// work of package steno's Recorder, which most programs want instead.
//
// Show it both directions if you can. The server's side alone gives a whole
// transcript, except that a change of model, the answer to an approval and the
// turns of a revert may be named only by the client.
package mapper

import (
	"log/slog"
	"slices"
	"time"

	"github.com/steno/steno/envelope"
	"github.com/steno/steno/internal/mapping"
)

// ErrBadLine is wrapped by the error for input that is no JSON-RPC message. The
// Mapper has skipped it, and can go on.
var ErrBadLine = mapping.ErrBadLine

// Options configures a [Mapper].
type Options struct {
	_ [0]func() // not comparable, so that it can gain any field

	// NoEphemeral turns the ephemeral lane off. With it on, every delta gives an
	// envelope with its item's whole content so far. Making one copies nothing, but
	// writing them all out is quadratic: pass on only the latest, now and then.
	NoEphemeral bool
	// ItemBytes caps the streamed content kept per item. The default is 4 MiB.
	ItemBytes int
	// Logger gets a warning the first time that each name is counted as drift.
	Logger *slog.Logger
}

// Drift counts, by name, what Codex sent that the mapper does not know. Past 256
// names of one sort, the rest are counted together as "(others)".
type Drift struct {
	// Methods are notifications and server requests, which were dropped.
	Methods map[string]int `json:"methods,omitempty"`
	// Items are item types, which were mapped as tool calls.
	Items map[string]int `json:"items,omitempty"`
	// Fields had an unexpected type or value; the rest of their event was mapped.
	Fields map[string]int `json:"fields,omitempty"`
}

// A Mapper maps one connection. It is not safe for concurrent use. It keeps no
// reference to its input, and the envelopes that it returns are the caller's.
type Mapper struct {
	machine *mapping.Mapper
}

// New returns a Mapper. Nil options mean the defaults.
func New(opts *Options) *Mapper {
	if opts == nil {
		opts = &Options{}
	}
	return &Mapper{mapping.New(mapping.Options{NoEphemeral: opts.NoEphemeral, ItemBytes: opts.ItemBytes, Logger: opts.Logger})}
}

// Received maps one line from the server: a notification, a request or a
// response. With an error, the envelopes still count: a broken message leaves a
// gap note in each thread that has a turn open.
func (m *Mapper) Received(line []byte) ([]envelope.Envelope, error) {
	return m.result(m.machine.Received(line))
}

// Sent takes one line from the client, before the server's reply to it. What it
// means comes out with that reply.
func (m *Mapper) Sent(line []byte) error {
	return m.machine.Sent(line)
}

// Notified is [Mapper.Received] for a client that has already taken a
// notification or a server request apart. The frame's time is not in params, so
// fewer envelopes have one, and a request has no id to find its outcome by.
func (m *Mapper) Notified(method string, params []byte) ([]envelope.Envelope, error) {
	return m.result(m.machine.Notified(method, params, time.Time{}))
}

// Called maps a request of the client's together with its successful result,
// in place of [Mapper.Sent] and [Mapper.Received].
func (m *Mapper) Called(method string, params, result []byte) ([]envelope.Envelope, error) {
	return m.result(m.machine.Called(method, params, result))
}

// End says that the server's output has ended. It closes open items as partial
// and open turns as lost. The Mapper can then take a new connection.
func (m *Mapper) End() []envelope.Envelope {
	m.machine.End()
	out, _ := m.result(nil)
	return out
}

// Drift returns a copy of the drift counters.
func (m *Mapper) Drift() Drift { return Drift(m.machine.Drift()) }

func (m *Mapper) result(err error) ([]envelope.Envelope, error) {
	if out := m.machine.Take(); len(out) > 0 {
		return slices.Clone(out), err
	}
	return nil, err
}
