// Package agent says what a coding agent can offer steno: [Files] and [Captures] to read, a
// [Live] server to follow, and a [Sender] that gives a line to a thread. An [Agent] has any of
// them, and a program picks among agents by a [Table].
//
// Package agent/agenttest holds each of them to the same rules.
package agent

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"log/slog"
	"strings"
	"time"

	"github.com/steno/steno"
	"github.com/steno/steno/envelope"
	"github.com/steno/steno/receipt"
)

// An Agent is one program whose sessions steno records. What it does not offer is nil.
type Agent struct {
	// Name is details.agent on its threads' session_started, such as "codex".
	Name string
	// Schemes are those of its servers' addresses, such as "ws".
	Schemes []string
	// TokenVariable names the environment variable that holds its server's bearer token. It is
	// empty if the server takes no token from the user.
	TokenVariable string

	Files    Files
	Captures Captures
	Live     Live
	Sender   Sender
}

// Files reads the session files that an agent keeps itself. It is safe for concurrent use.
type Files interface {
	// Folders returns where the agent keeps this user's sessions. They need not exist.
	Folders() ([]string, error)
	// Find yields the session files under a folder, and goes on after an error.
	Find(folder string) iter.Seq2[string, error]
	// Recognizes reports whether a file that begins with line is the agent's.
	Recognizes(line []byte) bool
	// Read gives emit the file's envelopes from a place on, and returns the place at its
	// end. They are recovered and have keys. It may repeat some from before the place, and
	// starts over if the file is no longer the one that the place was in.
	Read(ctx context.Context, file File, from Place, emit func(envelope.Envelope) error) (Place, error)
}

// Indexed is Files that keep something of their sessions elsewhere, such as their names.
type Indexed interface {
	// Indexes returns the files after whose change every session is worth a Read.
	Indexes() []string
}

// A File is a session file to read.
type File struct {
	Path string
	// Stream, if set, is read in place of Path, and has no places.
	Stream io.Reader
	// Finished says that no process is writing it, so that what is open is closed as lost.
	Finished bool
	// OnBadLine is told of each line that is skipped.
	OnBadLine func(error)
	// OnDrift is told the kind of each row that the reader does not know.
	OnDrift func(kind string)
}

// A Place is how far a file has been read: a few bytes that only its agent understands,
// which hold nothing of the transcript and may be stored. Nil is the beginning.
type Place []byte

// Captures reads what an agent wrote to the program that hosted it.
type Captures interface {
	// Recognizes reports whether a capture that begins with line is the agent's.
	Recognizes(line []byte) bool
	// Replay records a capture to its end, where what is open is closed as lost.
	Replay(ctx context.Context, rec *steno.Recorder, capture io.Reader) error
}

// Live follows an agent's running server.
type Live interface {
	// Check returns why Observe would make no sense with these arguments, without connecting.
	Check(server Server, opts ObserveOptions) error
	// Observe records the server's threads until ctx ends, and then returns nil. It fills in
	// what it missed, answers no request, and connects again when it is dropped.
	Observe(ctx context.Context, rec *steno.Recorder, server Server, opts ObserveOptions) error
}

// ErrUnauthorized is wrapped by the error of a server that refuses a [Server]'s token.
var ErrUnauthorized = errors.New("the server refuses the connection")

// A Server is where an agent listens.
type Server struct {
	// Address is a URL with one of the agent's schemes.
	Address string
	// Token, or else the content of TokenFile, is the bearer token, if the server needs one.
	Token, TokenFile string
}

// ObserveOptions configures [Live.Observe].
type ObserveOptions struct {
	// ThreadID, if set, is the only thread to record, with its sub-agents.
	ThreadID string
	// Idle is how long a thread rests before it is let go, where following it keeps it loaded.
	// Zero is the agent's default.
	Idle   time.Duration
	Logger *slog.Logger
}

// A Sender gives a line to a thread.
type Sender interface {
	// Send returns an error only for wrong usage. Every outcome is in the receipt.
	Send(ctx context.Context, server Server, line receipt.Line, opts SendOptions) (receipt.Receipt, error)
}

// SendOptions configures [Sender.Send].
type SendOptions struct {
	// Steer has the line join a running turn, where it would otherwise queue behind it.
	Steer bool
	// Env is the whole environment of a process that the sender starts. Nil means that of this one.
	Env []string
}

// A Table is the agents that a program knows.
type Table []Agent

// ByAddress returns the agent whose servers have the scheme of address. The error lists the
// schemes that there are.
func (t Table) ByAddress(address string) (Agent, error) {
	var known []string
	for _, a := range t {
		for _, scheme := range a.Schemes {
			if strings.HasPrefix(address, scheme+"://") {
				return a, nil
			}
			known = append(known, scheme+"://")
		}
	}
	return Agent{}, fmt.Errorf("the server's URL begins with %s", strings.Join(known, " or "))
}

// ByFirstLine returns the agent whose session files begin with line.
func (t Table) ByFirstLine(line []byte) (Agent, bool) {
	for _, a := range t {
		if a.Files != nil && a.Files.Recognizes(line) {
			return a, true
		}
	}
	return Agent{}, false
}

// ByCapture returns the agent whose captures begin with line.
func (t Table) ByCapture(line []byte) (Agent, bool) {
	for _, a := range t {
		if a.Captures != nil && a.Captures.Recognizes(line) {
			return a, true
		}
	}
	return Agent{}, false
}
