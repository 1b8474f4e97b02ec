package mapper

import (
	"cmp"

	"github.com/steno/steno/envelope"
	"github.com/steno/steno/internal/codex/fact"
	"github.com/steno/steno/internal/keys"
)

// about holds the facts of a thread that Codex may give only after its start: a new
// thread has no git information until it is read or resumed. Each has an envelope of
// its own, so that a later source can add it to a stored transcript.
type about struct {
	title, role string
	git         fact.Git
}

func gitText(g fact.Git) string {
	text := "Git: " + cmp.Or(g.Repository, "a local repository")
	if g.Branch != "" {
		text += ", branch " + g.Branch
	}
	if g.Commit != "" {
		text += ", commit " + g.Commit
	}
	return text
}

// emitAbout emits what is known of an announced thread and has not been emitted.
func (m *Mapper) emitAbout(th *thread) {
	if !th.announced {
		return
	}
	known := th.about
	emitted := th.emitted
	th.emitted = known
	if git := known.git; git != emitted.git {
		m.threadNote(th, envelope.NoteRepository, gitText(git), envelope.Detail{Repository: git.Repository, Branch: git.Branch, Commit: git.Commit})
	}
	if known.role != emitted.role {
		m.threadNote(th, envelope.NoteAgentRole, "Role: "+known.role, envelope.Detail{AgentRole: known.role})
	}
	if known.title != emitted.title {
		m.emitTitle(th, known.title)
	}
}

// threadNote emits a note whose key has no time, since any source may give it at any time.
func (m *Mapper) threadNote(th *thread, code envelope.Note, text string, detail envelope.Detail) {
	e := m.emit(th, "", envelope.SystemNote, th.events.Next(keys.Event("", string(code), text)))
	e.Note = code
	e.Text = text
	e.SetDetail(detail)
}

func (m *Mapper) threadNamed(p *fact.ThreadNamed) {
	if th := m.thread(p.ThreadID); th != nil {
		th.about.title = p.Name
		th.emitted.title = p.Name
		m.emitTitle(th, p.Name)
	}
}

func (m *Mapper) emitTitle(th *thread, title string) {
	e := m.emit(th, "", envelope.SessionTitle, m.eventKey(th, nil, string(envelope.SessionTitle), title))
	e.Text = title
	e.Keep(envelope.MemberText)
}
