package rollout

import (
	"cmp"
	"time"

	"github.com/steno/steno/envelope"
	"github.com/steno/steno/internal/codex"
	"github.com/steno/steno/internal/codex/fact"
	"github.com/steno/steno/internal/keys"
	"github.com/steno/steno/mapper"
	"github.com/steno/steno/usage"
)

// A thread turns rows into facts, and has a mapper make envelopes of those, so that they
// are the ones of live recording.
type thread struct {
	reader *reader
	mapper *mapper.Mapper
	// now and ordinal are those of the row in hand.
	now     time.Time
	ordinal int64

	id, cwd, title string
	opening        fact.ThreadOpened
	created        time.Time
	paginated      bool
	announced      bool
	// headless is whether the thread began in a file that was not read.
	headless bool
	// lacksFile is whether that or another of its files was not found.
	lacksFile bool
	damaged   bool // a line was lost before the thread was announced

	carried
	resumption
	lineage
	turns
	billing
	messages
	speech
	calls
	review
}

func newThread(rd *reader, h *header, at time.Time) *thread {
	th := &thread{
		reader: rd, mapper: mapper.New(&mapper.Options{NoEphemeral: true, ReuseSlice: true}), now: at,
		id: h.ID, cwd: h.Cwd, created: cmp.Or(parseTime(h.Timestamp), at), paginated: h.HistoryMode == "paginated",
		headless: rd.related.lacksStart() || h.continuesOwnFile(),
		lineage:  lineageOf(h, at),
	}
	th.opening = fact.ThreadOpened{
		InThread: th.inThread(), Parent: cmp.Or(h.spawner(), h.ForkedFrom), Fork: h.spawner() == "" && h.ForkedFrom != "",
		Role: cmp.Or(h.Role, h.spawned("agent_role")), Git: fact.Git(h.Git), Settings: fact.Settings{Provider: h.Provider},
	}
	th.Itemized = th.paginated
	th.billedTo = h.asker()
	if h.Base == nil && h.ForkedFrom == "" {
		th.Total = &usage.Tokens{}
	}
	return th
}

func (th *thread) inThread() fact.InThread { return fact.InThread{ThreadID: th.id} }

func (th *thread) in(turnID string) fact.InTurn { return fact.InTurn{ThreadID: th.id, TurnID: turnID} }

func (th *thread) take(r *row) {
	read, known := rules[r.kind]
	if !known && r.validate() {
		th.reader.drift(r.kind.String())
	}
	if read == nil {
		return
	}
	if r.kind != answerRow {
		th.flushAnswer("")
	}
	th.ordinal = max(r.ordinal, 0)
	before := th.now
	th.now = cmp.Or(r.at, th.now)
	if r.kind == sessionMeta || !th.inherits(r) {
		read(th, r)
	}
	if r.fault != nil {
		th.now = before // a later reading closes the gap only if it gets further
		return
	}
	for _, member := range r.mistyped {
		th.reader.drift(r.kind.String() + member)
	}
}

// announce emits session_started. It waits for the first fact, by when the file
// has named the model and shown what was inherited.
func (th *thread) announce() {
	if th.announced {
		return
	}
	th.announced = true
	th.opening.Settings = th.settings().Or(th.opening.Settings)
	th.opening.Total = th.Total
	th.opening.ContextUsed = th.ContextUsed
	th.opening.ContextWindow = th.ContextWindow
	th.pass(th.mapper.Apply(th.created, &th.opening))
	if th.headless {
		th.lacksFile = true
		th.gap("Earlier turns of this thread are in another session file, which was not found.", codex.ReasonEarlierFile)
	}
	if th.damaged {
		th.lostLine()
	}
}

func (th *thread) lostLine() {
	th.damaged = true
	if th.announced {
		th.gap("A line of Codex's session file could not be read.", "")
	}
}

func (th *thread) gap(text, reason string) {
	th.apply(th.now, &fact.Gap{InThread: th.inThread(), Text: text, Reason: reason})
}

// apply maps a fact, after the starts of the thread and the turn if those are still due.
func (th *thread) apply(at time.Time, f fact.Fact) {
	th.announce()
	th.openTurn()
	th.lastFactAt = at
	th.pass(th.mapper.Apply(at, f))
}

// pass emits what the mapper has made.
func (th *thread) pass(made []envelope.Envelope) {
	for i := range made {
		e := &made[i]
		switch {
		case e.Kind == envelope.ToolCall:
			th.OpenCalls++
			th.markScript(e)
		case e.Kind == envelope.ToolResult:
			th.OpenCalls--
		case e.Kind == envelope.SessionStarted && th.resumed:
			forgetTotal(e)
		case e.Kind == envelope.TokenUsage:
			th.bills++
			th.chargeAsker(e)
		case e.Note == envelope.NoteGap:
			th.Lacking = true
			th.billDropped(e)
		case e.Note == envelope.NoteUsageUnreported && th.origin == unsure && e.Detail().Reason == "missing":
			continue
		}
		th.reader.emit(*e)
	}
}

// forgetTotal takes the total out of a session_started that is not at its thread's beginning.
func forgetTotal(e *envelope.Envelope) {
	detail := e.Detail()
	detail.Total = nil
	e.SetDetail(detail)
}

// end deals with what the last row leaves open. Unless the file is finished, what the
// next row may tell better waits for that.
func (th *thread) end(finished bool) {
	if finished || !th.NamesMessages || th.reviewing {
		th.flushAnswer("")
	}
	if finished {
		th.flushMessages()
	}
	switch {
	case th.madeUp && th.answered && (finished || th.closedByMigration):
		th.endMadeUpTurn()
	case finished:
		th.closeTurn()
	default:
		th.flushRecords()
		th.readReview()
		th.startCommands()
	}
	if !th.announced && !finished && th.reader.readsOn {
		return // a session_started is for good, and the model is yet to be named
	}
	th.announce()
	th.openTurn()
	if th.unattributed && th.origin == preamble {
		th.noteUnattributed()
	}
	if finished && th.resumed && th.openBefore {
		th.startOver()
	}
	if finished {
		th.apply(th.now, &fact.ThreadClosed{InThread: th.inThread()})
	}
	th.entitle()
	th.markWhole()
}

// markWhole tells a recorder that it has had all of the thread up to the last row, so
// that it can close the gaps that an earlier reading or an outage left.
func (th *thread) markWhole() {
	if th.Lacking || th.notedUnattributed || th.now.IsZero() {
		return
	}
	th.reader.emit(envelope.Envelope{
		Kind: envelope.SystemNote, ThreadID: th.id, Key: keys.Whole, Time: th.now,
		Note: envelope.NoteGapClosed, Text: "The history is whole up to here.",
	})
}
