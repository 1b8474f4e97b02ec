package mapper

import (
	"cmp"
	"container/list"
	"strings"

	"github.com/steno/steno/envelope"
	"github.com/steno/steno/internal/codex"
	"github.com/steno/steno/internal/codex/fact"
	"github.com/steno/steno/internal/keys"
	"github.com/steno/steno/usage"
)

// How many threads are remembered. One that comes back after it was forgotten is
// announced again, under the same key.
const (
	maxOpenThreads   = 16384
	maxClosedThreads = 1024
	maxClosedStored  = 16 // with Options.OnForget
)

type thread struct {
	id, parent string
	fork       bool
	fact.Settings
	previousModel  string // it served the last turn
	about, emitted about
	announced      bool
	// pastKnown is whether there is nothing more to learn from a stored transcript.
	pastKnown bool
	// totalUnconfirmed is whether the meter's baseline is from another source, or from
	// before the thread was out of sight.
	totalUnconfirmed bool
	closed           bool
	element          *list.Element

	turns   map[string]*turn
	order   []*turn
	running *turn
	items   []*item // the open ones, oldest first
	// nextPrompts and nextTier are for the turn that was accepted and has yet to start.
	nextPrompts []prompt
	nextTier    string
	// reverts counts the answered reverts whose thread/reverted is still to come.
	reverts int

	meter        usage.Meter
	used, window int64
	events       keys.Counter // outside any turn
}

// thread returns the state of the thread id, which may share a line's memory. If
// there is no id, the message cannot be placed: the result is nil, and open turns
// get a gap.
func (m *Mapper) thread(id string) *thread {
	th := m.threads[id]
	switch {
	case id == "":
		m.count(&m.drift.Fields, "field", "threadId")
		m.missed()
		return nil
	case th == nil:
		th = &thread{id: strings.Clone(id), turns: map[string]*turn{}}
		m.threads[th.id] = th
	case th.closed:
		m.closed.Remove(th.element)
	default:
		m.open.MoveToBack(th.element)
		return th
	}
	th.closed = false
	th.element = m.open.PushBack(th)
	if m.open.Len() > maxOpenThreads {
		m.closeThread(m.open.Front().Value.(*thread))
	}
	return th
}

type threadInfo struct {
	ID             string   `json:"id"`
	Cwd            string   `json:"cwd"`
	Model          string   `json:"model"`
	Provider       string   `json:"modelProvider"`
	Effort         string   `json:"reasoningEffort"`
	Name           string   `json:"name"`
	Role           string   `json:"agentRole"`
	Git            fact.Git `json:"gitInfo"`
	Preview        string   `json:"preview"`
	ParentThreadID string   `json:"parentThreadId"`
	ForkedFromID   string   `json:"forkedFromId"`
	Status         struct {
		Type string `json:"type" values:"active"`
	} `json:"status"`
	Turns []struct {
		ID string `json:"id"`
	} `json:"turns"`
}

// hasPast reports whether the thread existed, or has a parent that did, before now.
func (info *threadInfo) hasPast() bool {
	return info.Preview != "" || len(info.Turns) > 0 || info.ForkedFromID != "" || info.ParentThreadID != ""
}

// describe takes in what Codex says of a thread.
func (m *Mapper) describe(info *threadInfo) *thread {
	th := m.thread(info.ID)
	if th == nil {
		return nil
	}
	th.Cwd = cmp.Or(info.Cwd, th.Cwd)
	th.Settings = th.Or(fact.Settings{Model: info.Model, Provider: info.Provider, Effort: info.Effort})
	th.about = about{title: cmp.Or(info.Name, th.about.title), role: cmp.Or(info.Role, th.about.role), git: cmp.Or(info.Git, th.about.git)}
	m.emitAbout(th)
	if th.parent == "" {
		th.parent = cmp.Or(info.ParentThreadID, info.ForkedFromID)
		th.fork = info.ParentThreadID == "" && info.ForkedFromID != ""
	}
	return th
}

// begin says that th is new, so that its total starts from zero.
func (th *thread) begin() {
	if !th.pastKnown && len(th.order) == 0 {
		th.meter.SetBaseline(usage.Tokens{})
		th.pastKnown = true
	}
}

func (m *Mapper) announce(th *thread, detail envelope.Detail) {
	if th.announced {
		return
	}
	th.announced = true
	e := m.emit(th, "", envelope.SessionStarted, keys.Session)
	e.Model = th.Model
	e.Cwd = th.Cwd
	e.RawSessionID = th.id
	e.ParentThreadID = th.parent
	detail.Agent = codex.Name
	detail.Fork = th.fork
	detail.Provider = th.Provider
	detail.ReasoningEffort = th.Effort
	if total, known := th.meter.Baseline(); known && !th.totalUnconfirmed {
		detail.Total = &total
	}
	e.SetDetail(detail)
	m.emitAbout(th)
}

func (m *Mapper) threadOpened(f *fact.ThreadOpened) {
	th := m.thread(f.ThreadID)
	th.parent = f.Parent
	th.fork = f.Fork
	th.about = about{role: f.Role, git: f.Git}
	th.Settings = f.Settings
	th.previousModel = f.Settings.Model
	th.used = f.ContextUsed
	th.window = f.ContextWindow
	th.meter.BaselineOnNext()
	if f.Total != nil {
		th.meter.SetBaseline(*f.Total)
	}
	m.announce(th, envelope.Detail{})
}

type threadStarted struct {
	Thread threadInfo `json:"thread"`
}

func (m *Mapper) threadStarted(p *threadStarted) {
	th := m.describe(&p.Thread)
	if th == nil || th.announced {
		return
	}
	if !p.Thread.hasPast() {
		th.begin()
	}
	m.announce(th, envelope.Detail{})
}

// adopt makes child a sub-agent of parent, whose settings it has unless it was given
// others. It stays unannounced until it speaks.
func (m *Mapper) adopt(parent *thread, childID string, given fact.Settings) {
	if childID == "" || childID == parent.id {
		return
	}
	child := m.thread(childID)
	child.Settings = given.Or(child.Settings).Or(parent.Settings)
	if child.parent != "" {
		return
	}
	child.parent = parent.id
	if child.announced {
		e := m.note(child, child.running, envelope.NoteSpawned, "Spawned by thread "+parent.id+".")
		e.ParentThreadID = parent.id
		e.Cwd = child.Cwd
	}
}

// eventKey names something without an id. Outside a turn, or in one whose events
// are forgotten, nothing but its time tells it from an earlier one like it.
func (m *Mapper) eventKey(th *thread, t *turn, sort, subject string) string {
	if t != nil && !t.forgotten {
		return t.keys.Next(keys.Event(t.id, sort, subject))
	}
	return th.events.Next(keys.Event("", sort, keys.Dated(subject, m.now)))
}

func (m *Mapper) threadClosed(p *fact.ThreadClosed) {
	if th := m.threads[p.ThreadID]; th != nil && !th.closed {
		m.closeThread(th)
	}
}

func (m *Mapper) closeThread(th *thread) {
	m.closeItems(th, func(*item) bool { return true })
	if th.running != nil {
		m.endTurn(th, th.running, envelope.Lost)
	}
	m.loseSight(th)
	m.open.Remove(th.element)
	th.closed = true
	th.element = m.closed.PushBack(th)
	stored := m.opts.OnForget != nil
	if n := m.closed.Len(); n > maxClosedThreads || stored && n > maxClosedStored {
		oldest := m.closed.Remove(m.closed.Front()).(*thread).id
		delete(m.threads, oldest)
		if stored {
			m.opts.OnForget(oldest)
		}
	}
}
