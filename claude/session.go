package claude

import (
	"maps"
	"slices"
	"time"

	"github.com/steno/steno/envelope"
	"github.com/steno/steno/internal/keys"
)

// A session turns the lines of one session into envelopes. Its exported fields, here and
// below, are saved in a file's place, and so hold none of the transcript's content.
type session struct {
	ID string
	// Threads has the session's own under "", and each sub-agent's under its id.
	Threads map[string]*thread `json:"t"`
	// Now is the time of the latest line that had one.
	Now     time.Time `json:"n"`
	Account account   `json:",omitzero"`

	out []envelope.Envelope
	// files finds what lies beside the lines. It is nil for a stream.
	files *reader
	// uncounted are a stream's responses whose final count it has not told.
	uncounted []*response
}

// An origin is what a thread's session_started says.
type origin struct {
	cwd, model, mode, branch, role string
	// forkOf is the session that a fork has copied, if fork is set and that is known.
	forkOf string
	fork   bool
}

func newSession(id string) *session { return &session{ID: id, Threads: map[string]*thread{}} }

func (s *session) threadID(agentID string) string {
	if agentID == "" {
		return s.ID
	}
	return s.ID + "/" + agentID
}

// start begins the thread of the session or of a sub-agent.
func (s *session) start(agentID string, from origin) *thread {
	t := &thread{session: s, AgentID: agentID}
	s.Threads[agentID] = t
	e := t.emit("", envelope.SessionStarted, keys.Session)
	e.RawSessionID = e.ThreadID
	e.Cwd = from.cwd
	e.Model = from.model
	e.SessionMode = from.mode
	e.ParentThreadID = from.forkOf
	if agentID != "" {
		e.ParentThreadID = s.ID
	}
	e.SetDetail(envelope.Detail{Agent: name, Fork: from.fork && agentID == ""})
	if url := gitOrigin(from.cwd); url != "" {
		detail := envelope.Detail{Repository: url}
		if from.branch != "HEAD" {
			detail.Branch = from.branch
		}
		t.note("", envelope.NoteRepository, "", "Repository: "+url).SetDetail(detail)
	}
	if from.role != "" {
		t.note("", envelope.NoteAgentRole, "", "Role: "+from.role).SetDetail(envelope.Detail{AgentRole: from.role})
	}
	return t
}

// advance moves the session's time to that of a line.
func (s *session) advance(l line) {
	if at := l.time(); !at.IsZero() {
		s.Now = at
	}
}

// sortedThreads returns the session's own thread first.
func (s *session) sortedThreads() (all []*thread) {
	for _, agentID := range slices.Sorted(maps.Keys(s.Threads)) {
		all = append(all, s.Threads[agentID])
	}
	return all
}

// noteBadLine leaves a gap in each thread, since the line may have been of any.
func (s *session) noteBadLine(where string) {
	s.Account.Incomplete = true
	for _, t := range s.sortedThreads() {
		t.note(t.turnID(), envelope.NoteGap, where, "A line of Claude Code's could not be read, so something may be missing here.")
	}
}

// take returns the envelopes that were made since the last call.
func (s *session) take() []envelope.Envelope {
	out := s.out
	s.out = nil
	return out
}

// emit adds an envelope, which is the caller's to fill in until the next one.
func (t *thread) emit(turnID string, kind envelope.Kind, key string) *envelope.Envelope {
	t.out = append(t.out, envelope.Envelope{
		Kind: kind, ThreadID: t.threadID(t.AgentID), TurnID: turnID, Key: key, Time: t.Now, Recovered: t.files != nil,
	})
	return &t.out[len(t.out)-1]
}

// item adds an envelope of an item. Its key has no turn, since Claude Code writes some
// lines again after a compaction.
func (t *thread) item(turnID, itemID string, kind envelope.Kind) *envelope.Envelope {
	e := t.emit(turnID, kind, keys.Item("", itemID, kind))
	e.ItemID = itemID
	return e
}

// note adds the one note of its code about a subject.
func (t *thread) note(turnID string, code envelope.Note, subject, text string) *envelope.Envelope {
	e := t.emit(turnID, envelope.SystemNote, keys.Item("", string(code)+":"+subject, envelope.SystemNote))
	e.Note = code
	e.Text = text
	return e
}

// noteUnreported says that the model worked, and that no count of it can be had.
func (t *thread) noteUnreported(turnID, reason, subject, text string) {
	t.note(turnID, envelope.NoteUsageUnreported, reason+":"+subject, text).SetDetail(envelope.Detail{Reason: reason})
}
