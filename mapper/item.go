package mapper

import (
	"hash/maphash"
	"slices"
	"strings"

	"github.com/steno/steno/envelope"
	"github.com/steno/steno/internal/jsontext/lenient"
	"github.com/steno/steno/internal/keys"
)

// maxOpenItems bounds a thread's open items. One more closes the oldest as partial.
const maxOpenItems = 1024

// A role says how an item is tied to its turn, and so when it is closed if it
// never completes.
type role int

const (
	other   role = iota // at its turn's end
	speech              // also at an error or the next user message
	stray               // likewise, and it may come under any old turn, so it starts none
	command             // only with its thread, because commands outlive turns
)

type item struct {
	thread   *thread
	turn     *turn
	id, kind string
	rule     *itemRule
	ordinal  int   // how often the id was used before in this turn
	began    int64 // when it was first heard of, in Unix milliseconds

	opened   bool        // item/started has come
	snapshot lenient.Raw // the item as it was then, if closing it needs that
	called   bool        // its tool_call has gone out
	streams  *streams
	holed    bool // some of its deltas may have been missed
	paused   bool // and none has come since
	weight   int  // its share of Mapper.held

	finished bool
	partial  bool   // it was finished by steno, not by Codex
	late     bool   // Codex completed it after that
	digest   uint64 // of the item as completed

	recovered bool // history has given its outcome, without its id
}

var digestSeed = maphash.MakeSeed()

type itemHead struct {
	Type string `json:"type"`
	ID   string `json:"id"`
}

type itemStarted struct {
	inTurn
	Item lenient.Raw `json:"item" as:"itemHead"`
	AtMs int64       `json:"startedAtMs"`
}

type itemCompleted struct {
	inTurn
	Item lenient.Raw `json:"item" as:"itemHead"`
	AtMs int64       `json:"completedAtMs"`
}

// head finds where an item belongs. The thread is nil if it belongs nowhere.
func (m *Mapper) head(p inTurn, raw lenient.Raw) (th *thread, t *turn, head itemHead) {
	if th = m.thread(p.ThreadID); th == nil {
		return nil, nil, head
	}
	t = th.turn(p.TurnID)
	if m.decode("item", raw, &head); !raw.IsObject() {
		m.note(th, t, envelope.NoteGap, "Codex sent an item that could not be read.")
		return nil, nil, head
	}
	if head.Type == "" {
		head.Type = "unknown"
	}
	if head.ID == "" {
		head.ID = head.Type
	}
	return th, t, head
}

func (m *Mapper) itemStarted(p *itemStarted) {
	m.at(p.AtMs)
	th, t, head := m.head(p.inTurn, p.Item)
	if th == nil {
		return
	}
	if ruleOf(head.Type).role != stray {
		m.startTurn(th, t)
	}
	it := t.items[head.ID]
	// A patch streams before its item starts; anything else open is a new use of the id.
	if it == nil || it.finished || it.opened || it.kind != head.Type {
		it = m.newItem(th, t, head.ID, head.Type)
	}
	it.opened = true
	if it.rule.open != nil {
		it.rule.open(m, it, p.Item)
	}
	if !it.called && it.rule.role != speech {
		it.snapshot = lenient.Raw(strings.Clone(string(p.Item)))
		m.weigh(it)
	}
}

func (m *Mapper) itemCompleted(p *itemCompleted) {
	m.at(p.AtMs)
	th, t, head := m.head(p.inTurn, p.Item)
	if th == nil {
		return
	}
	it, digest := t.items[head.ID], maphash.String(digestSeed, string(p.Item))
	switch {
	case it != nil && it.finished && it.digest == digest:
		return
	case it != nil && it.kind == head.Type && it.partial:
		it.partial, it.late = false, true
	case it == nil || it.finished || it.kind != head.Type:
		if role := ruleOf(head.Type).role; role != command && role != stray {
			m.startTurn(th, t)
		}
		it = m.newItem(th, t, head.ID, head.Type)
	}
	if !it.opened && !it.late && it.rule.open != nil {
		it.rule.open(m, it, p.Item)
	}
	it.digest = digest
	m.finish(it, p.Item)
}

func ruleOf(kind string) *itemRule {
	if rule, ok := items[kind]; ok {
		return rule
	}
	return &unknownItem
}

// newItem opens an item, closing any other that has its id.
func (m *Mapper) newItem(th *thread, t *turn, id, kind string) *item {
	it := &item{thread: th, turn: t, id: strings.Clone(id), kind: kind, rule: ruleOf(kind), began: m.now.UnixMilli()}
	if old := t.items[id]; old != nil {
		m.closeItem(old)
		it.ordinal = old.ordinal + 1
	}
	if len(th.items) == maxOpenItems {
		m.closeItem(th.items[0])
	}
	if t.items == nil {
		t.items = map[string]*item{}
	}
	t.items[it.id] = it
	th.items = append(th.items, it)
	m.weigh(it)
	return it
}

func (m *Mapper) finish(it *item, raw lenient.Raw) {
	it.finished = true
	it.thread.items = slices.DeleteFunc(it.thread.items, func(open *item) bool { return open == it })
	it.rule.complete(m, it, raw)
	if it.streams != nil {
		m.shapes.forget(&it.streams.main)
		m.shapes.forget(&it.streams.summary)
	}
	it.snapshot, it.streams = "", nil
	m.weigh(it)
}

// closeItem finishes an item that Codex has not, with what is known of it.
func (m *Mapper) closeItem(it *item) {
	if it.finished {
		return
	}
	n := len(m.out)
	it.partial = true
	m.finish(it, it.snapshot)
	if it.recovered {
		m.retract(it, n)
	}
}

func (m *Mapper) closeItems(th *thread, which func(*item) bool) {
	for _, it := range slices.Clone(th.items) {
		if which(it) {
			m.closeItem(it)
		}
	}
}

// emitItem starts an item's canonical envelope of one kind.
func (m *Mapper) emitItem(it *item, kind envelope.Kind) *envelope.Envelope {
	e := m.emit(it.thread, it.turn.id, kind, keys.Nth(keys.Item(it.turn.id, it.id, kind), it.ordinal))
	e.ItemID, e.Partial, e.Recovered = it.id, it.partial, it.late
	return e
}
