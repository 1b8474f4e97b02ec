// Package kimimap turns one Kimi Code session's transcript stream and history
// into envelopes. It does no I/O.
//
// Kimi's ids are positions, which an undo, a retry or a restart shifts. So the
// stream and the history both fill one model of a turn, and envelopes are named
// from that: the turn by its prompt, and an item by the number of model responses
// that precede it in the turn.
package kimimap

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/steno/steno/envelope"
	"github.com/steno/steno/internal/keys"
)

// Name is details.agent on the session_started of Kimi Code's threads.
const Name = "kimi"

// Main is the id of a session's own agent.
const Main = "main"

// A Mapper holds the content of each agent's current step, within these bounds,
// and a few words for each earlier turn and bill.
const (
	maxAgents      = 4096
	maxFrames      = 1024     // of a step
	maxStepBytes   = 32 << 20 // of text that has streamed in a step
	maxAttachments = 256
)

// A Session is what the server's list says of one.
type Session struct {
	ID, Title, Cwd, Model string
	Created               time.Time
}

// A Mapper follows one session. It may repeat a fact, under the same key. It is
// not safe for concurrent use.
type Mapper struct {
	session Session
	agents  map[string]*agent
	out     []envelope.Envelope
	// now is the time of the message in hand, and recovered whether that is history.
	now       time.Time
	recovered bool
	title     string
	account   account
}

// An agent is the session's own, or a sub-agent. Each is a thread.
type agent struct {
	*Mapper
	id, thread, parent string
	announced          bool
	// seq is the last batch that is accounted for, if placed. The batches of a stale
	// agent are ignored until its history is read.
	seq           int64
	placed, stale bool

	model       string
	spent       map[string]spend
	attachments map[string]json.RawMessage
	timeline
}

// New returns a Mapper for a session.
func New(s Session) *Mapper {
	return &Mapper{session: s, agents: map[string]*agent{}, account: account{bills: map[string]bool{}}}
}

// Take returns the envelopes that were made since the last call, unnumbered.
func (m *Mapper) Take() []envelope.Envelope {
	m.audit()
	out := m.out
	m.out = nil
	return out
}

// Cursors returns the last batch seen of each agent whose stream can be continued.
func (m *Mapper) Cursors() map[string]int64 {
	cursors := map[string]int64{}
	for id, a := range m.agents {
		if a.placed && !a.stale {
			cursors[id] = a.seq
		}
	}
	return cursors
}

// Stale returns an agent whose history must be given to [Mapper.History] before
// its stream makes sense again.
func (m *Mapper) Stale() (agentID string, ok bool) {
	if a := m.agents[Main]; a != nil && a.stale {
		return Main, true
	}
	for _, id := range slices.Sorted(maps.Keys(m.agents)) {
		if m.agents[id].stale {
			return id, true
		}
	}
	return "", false
}

// Doubt makes every agent stale: the stream has broken off, or begins anew.
func (m *Mapper) Doubt() {
	m.agent(Main)
	for _, a := range m.agents {
		a.stale = true
	}
}

// Unreadable records that a stale agent's history cannot be had. The agent is
// stale again with its next batch.
func (m *Mapper) Unreadable(agentID string, cause error) {
	if a := m.agent(agentID); a != nil {
		m.now = time.Time{}
		m.recovered = true
		a.stale = false
		a.placed = false
		a.note("", envelope.NoteGap, "history", "Kimi's history of this thread could not be read: "+cause.Error())
	}
}

// Titled records the session's title, if it is new.
func (m *Mapper) Titled(title string, at time.Time) {
	if title == "" || title == m.title {
		return
	}
	m.title = title
	m.now = at
	m.recovered = false
	m.agent(Main).emit("", envelope.SessionTitle, keys.Event("", string(envelope.SessionTitle), title)).Text = title
}

// Received takes a frame of the session's stream. After one that it cannot read,
// every agent is stale.
func (m *Mapper) Received(data []byte) error {
	err := m.receive(data)
	if err != nil {
		m.Doubt()
		return fmt.Errorf("reading a frame of Kimi's: %w", err)
	}
	return nil
}

func (m *Mapper) receive(data []byte) error {
	var msg message
	if err := json.Unmarshal(data, &msg); err != nil {
		return err
	}
	m.now = msg.Timestamp.Time
	m.recovered = false
	switch msg.Type {
	case "session.meta.updated":
		var update struct{ Title string }
		err := json.Unmarshal(msg.Payload, &update)
		m.Titled(update.Title, m.now)
		return err
	case "transcript.ops", "transcript.reset":
		var b batch
		if err := json.Unmarshal(msg.Payload, &b); err != nil {
			return err
		}
		switch a := m.agent(cmp.Or(b.AgentID, Main)); {
		case a == nil:
		case msg.Type == "transcript.reset":
			a.restart(&b)
		default:
			a.advance(&b)
		}
	}
	return nil
}

// agent returns nil if there are too many.
func (m *Mapper) agent(id string) *agent {
	if a := m.agents[id]; a != nil {
		return a
	}
	a := &agent{Mapper: m, id: id, thread: m.threadOf(id)}
	switch {
	case id == Main:
		a.model = m.session.Model
	case len(m.agents) >= maxAgents:
		m.agent(Main).note("", envelope.NoteGap, "agents", "The session has too many sub-agents; the later ones are not recorded.")
		return nil
	default:
		a.parent = m.session.ID
	}
	m.agents[id] = a
	return a
}

func (m *Mapper) threadOf(agentID string) string {
	if agentID == Main {
		return m.session.ID
	}
	return m.session.ID + "/" + agentID
}

// emit adds an envelope, which is the caller's to fill in until the next one.
func (a *agent) emit(turnID string, kind envelope.Kind, key string) *envelope.Envelope {
	a.announce()
	a.out = append(a.out, envelope.Envelope{Kind: kind, ThreadID: a.thread, TurnID: turnID, Key: key, Time: a.now, Recovered: a.recovered})
	return &a.out[len(a.out)-1]
}

func (a *agent) announce() {
	if a.announced {
		return
	}
	a.announced = true
	e := a.emit("", envelope.SessionStarted, keys.Session)
	e.RawSessionID = a.thread
	e.ParentThreadID = a.parent
	e.Cwd = a.session.Cwd
	e.Model = a.model
	e.SetDetail(envelope.Detail{Agent: Name})
	if a.id == Main && !a.session.Created.IsZero() {
		e.Time = a.session.Created
	}
}

func (a *agent) item(turnID, itemID string, kind envelope.Kind) *envelope.Envelope {
	e := a.emit(turnID, kind, keys.Item(turnID, itemID, kind))
	e.ItemID = itemID
	return e
}

// note adds the one note of its code about a subject.
func (a *agent) note(turnID string, code envelope.Note, subject, text string) *envelope.Envelope {
	e := a.emit(turnID, envelope.SystemNote, keys.Event(turnID, string(code)+":"+subject, ""))
	e.Note = code
	e.Text = text
	return e
}

// at dates what follows, if it is history and has a time of its own.
func (a *agent) at(t stamp) {
	if a.recovered && !t.IsZero() {
		a.now = t.Time
	}
}
