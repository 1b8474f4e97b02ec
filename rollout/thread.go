package rollout

import (
	"cmp"
	"time"

	"github.com/tidwall/gjson"

	"github.com/steno/steno/envelope"
	"github.com/steno/steno/internal/codex"
	"github.com/steno/steno/mapper"
	"github.com/steno/steno/usage"
)

// A thread rewrites rows as the traffic that a client would have seen, and has a
// mapper make envelopes of that, so that they are the ones of live recording.
type thread struct {
	rd     *reader
	mapper *mapper.Mapper
	now    time.Time

	id, parent      string
	info            object // the thread as the app-server describes it, left open
	fork, paginated bool
	created         time.Time
	announced       bool
	// headless is whether the thread began in a file that was not read.
	headless bool
	// lacking is whether anything of the thread is known not to have been read.
	lacking bool
	damaged bool // a line was lost before the thread was announced

	settings
	lineage
	turns
	billing
	speech
	calls
}

func newThread(rd *reader, meta *row) *thread {
	p := &meta.Payload
	th := &thread{
		rd: rd, mapper: mapper.New(&mapper.Options{NoEphemeral: true}), now: meta.at,
		id: p.ID, info: describe(meta), settings: settings{cwd: p.Cwd},
		paginated: p.HistoryMode == "paginated", lineage: lineageOf(p),
	}
	spawner := cmp.Or(p.Parent, gjson.Get(string(p.Source), "subagent.thread_spawn.parent_thread_id").Str)
	th.parent, th.fork = cmp.Or(spawner, p.ForkedFrom), spawner == "" && p.ForkedFrom != ""
	th.created = parseTime(cmp.Or(p.Timestamp, meta.Timestamp))
	// The base of a fork's first file is its parent's, which is older than the fork.
	th.headless = rd.shelf.lacksStart() || p.Base != nil && (p.ForkedFrom == "" || p.Base.File == p.ID || order(p.Base.File, p.ID) > 0)
	if p.Base == nil && p.ForkedFrom == "" {
		th.inherited = &usage.Tokens{}
	}
	return th
}

// has reports whether a later session_meta is the thread's own or an ancestor's.
func (th *thread) has(meta *payload) bool {
	return meta.ID == th.id || meta.ID == "" ||
		th.origin != own && (meta.ID == th.parent || order(meta.ID, th.id) <= 0)
}

func (th *thread) take(r *row) {
	kind := r.kind()
	if kind != "response/message" {
		th.flushAnswer("")
	}
	if kind != "agent_reasoning" {
		th.flushThoughts()
	}
	if !r.at.IsZero() {
		th.now = r.at
	}
	if kind == sessionMeta {
		th.continued(&r.Payload)
		return
	}
	if th.inherits(r) {
		return
	}
	handle := rows[kind]
	if handle == nil && !th.paginated {
		handle = legacyRows[kind]
	}
	if r.Type == "response_item" && (r.Payload.Role == "assistant" || r.Payload.Name != "" || r.Payload.Type == "reasoning") {
		th.mapper.Responded(th.id)
	}
	if handle != nil {
		handle(th, r)
	}
}

// announce emits session_started. It waits for the first fact, by when the file
// has named the model and shown what was inherited.
func (th *thread) announce() {
	if th.announced {
		return
	}
	th.announced = true
	info := th.info.text("cwd", th.cwd)
	if th.fork {
		info = info.text("forkedFromId", th.parent)
	} else {
		info = info.text("parentThreadId", th.parent)
	}
	if th.inherited != nil {
		th.mapper.SetTotal(th.id, *th.inherited)
	}
	th.mapper.At(th.created)
	// With no total, a resume is what makes the mapper wait for one.
	resumed := object{}.with("thread", info).text("model", th.model).text("reasoningEffort", th.effort).text("serviceTier", th.tier)
	made, _ := th.mapper.Called("thread/resume", nil, resumed.close()) // it is valid
	for _, e := range made {
		if e.Kind == envelope.SessionStarted {
			detail := e.Detail()
			detail.Resumed = false
			e.SetDetail(detail)
		}
		e.Recovered = true
		th.rd.emit(e)
	}
	if th.headless {
		th.note(envelope.NoteGap, "Earlier turns of this thread are in another session file, which was not found.", codex.ReasonEarlierFile)
	}
	if th.damaged {
		th.missed()
	}
}

// missed notes a line that could not be read.
func (th *thread) missed() {
	if th.damaged = true; th.announced {
		th.note(envelope.NoteGap, "A line of Codex's session file could not be read.", "")
	}
}

func (th *thread) note(code envelope.Note, text, reason string) {
	th.enter()
	th.mapper.Note(th.id, code, text, reason)
	th.drain()
}

// enter brings the mapper up to the row in hand.
func (th *thread) enter() {
	th.announce()
	th.open()
	th.mapper.At(th.now)
}

// in starts the params of a notification about a turn.
func (th *thread) in(turnID string) object {
	return object{}.text("threadId", th.id).text("turnId", turnID)
}

func (th *thread) notify(method string, params object) {
	th.enter()
	th.send(method, params, th.now)
}

func (th *thread) send(method string, params object, at time.Time) {
	made, _ := th.mapper.NotifiedAt(method, params.close(), at) // a refusal leaves a gap note
	th.pass(made)
}

func (th *thread) complete(turnID string, it object) {
	th.notify("item/completed", th.in(turnID).with("item", it))
}

// drain passes on what the mapper has made.
func (th *thread) drain() { th.pass(th.mapper.Take()) }

func (th *thread) pass(made []envelope.Envelope) {
	for _, e := range made {
		e.Recovered = true
		th.amend(&e)
		if e.Note == envelope.NoteGap {
			th.lacking = true
		}
		if e.Kind == envelope.TokenUsage {
			th.bills++
		}
		if e.Note != envelope.NoteUsageUnreported || th.origin != unsure || e.Detail().Reason != "missing" {
			th.rd.emit(e)
		}
	}
}

// end deals with what the last row leaves open.
func (th *thread) end(finished bool) {
	th.flushAnswer("")
	th.flushThoughts()
	th.enter()
	th.flushRecords()
	th.readReview()
	th.settleCalls(finished)
	if th.unattributed && th.origin == preamble {
		th.noteUnattributed()
	}
	if finished {
		th.mapper.At(th.now)
		th.pass(th.mapper.End())
	}
	th.entitle()
	th.markWhole()
}
