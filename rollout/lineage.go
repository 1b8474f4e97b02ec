package rollout

import (
	"cmp"
	"strings"

	"github.com/steno/steno/envelope"
	"github.com/steno/steno/internal/codex"
	"github.com/steno/steno/internal/keys"
	"github.com/steno/steno/usage"
)

// An origin says whose the rows in hand are. A fork's file may begin with a copy
// of its parent's, dated anew and with no mark at its end.
type origin int

const (
	own      origin = iota
	preamble        // a fork's, before any turn
	copied          // of a turn that is older than the thread
	unsure          // of a turn that cannot be dated: kept, and not billed
)

type lineage struct {
	origin  origin
	ownFrom *int64 // the ordinal of the first own row, if the file gives it
	// inherited is the total that the thread starts from, if that is known.
	inherited *usage.Tokens
	// unattributed is whether there were bills that may be the thread's own.
	unattributed, noted bool
}

func lineageOf(meta *payload) lineage {
	if meta.OwnFrom != nil || meta.ForkedFrom != "" && meta.Base == nil {
		return lineage{origin: preamble, ownFrom: meta.OwnFrom}
	}
	return lineage{}
}

// inherits reports whether r is to be passed over as the parent's.
func (th *thread) inherits(r *row) bool {
	if th.origin == own {
		return false
	}
	p, kind := &r.Payload, r.kind()
	switch {
	case th.ownFrom != nil && r.Ordinal != nil:
		if th.origin = copied; *r.Ordinal >= *th.ownFrom {
			th.origin = own
		}
	case kind == "task_started", kind == "turn_started":
		th.origin = th.originOf(p)
	case p.TurnID != "" && order(p.TurnID, th.id) > 0:
		th.origin = own
	case p.TurnID != "" && order(p.TurnID, th.id) < 0:
		th.origin = copied
	}
	if th.origin == own {
		return false
	}
	// A sub-agent has its parent's tier. A fork has the configured one, which a row ahead of its first turn may give.
	if kind == "thread_settings_applied" && (!th.fork || r.body().Get("thread_id").Str == th.id) {
		th.tier = th.after(r).tier
	}
	th.model = cmp.Or(p.Model, th.model)
	if p.Info.Total == nil && p.Usage == nil {
		return th.origin != unsure
	}
	if p.Info.Total != nil {
		th.inherited = new(p.Info.Total.tokens())
		if th.announced {
			th.mapper.SetTotal(th.id, *th.inherited)
		}
	}
	th.unattributed = th.unattributed || th.origin == preamble
	if th.origin == unsure {
		th.noteUnattributed()
	}
	return true
}

// originOf dates a turn against its thread: by their ids, else by the second.
func (th *thread) originOf(turn *payload) origin {
	later := order(turn.TurnID, th.id)
	if later == 0 && turn.StartedAt > 0 && !th.created.IsZero() {
		later = cmp.Compare(turn.StartedAt, th.created.Unix())
	}
	return [...]origin{copied, unsure, own}[later+1]
}

// order compares two ids by when they were made. It is 0 unless both are version 7
// UUIDs, which begin with the time.
func order(a, b string) int {
	if !timeOrdered(a) || !timeOrdered(b) {
		return 0
	}
	return strings.Compare(a, b)
}

func timeOrdered(id string) bool { return codex.IsUUID(id) && id[14] == '7' }

func (th *thread) noteUnattributed() {
	if th.noted {
		return
	}
	th.noted = true
	th.enter()
	const text = "This fork's own usage cannot be told from what it inherited, so none of it is billed."
	e := envelope.Envelope{
		Kind: envelope.SystemNote, ThreadID: th.id, Time: th.now, Recovered: true,
		Note: envelope.NoteUsageUnreported, Text: text, Key: keys.Event("", string(envelope.NoteUsageUnreported), text),
	}
	e.SetDetail(envelope.Detail{Reason: "inherited"})
	th.rd.emit(e)
}
