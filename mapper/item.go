package mapper

import (
	"cmp"
	"hash/maphash"
	"reflect"
	"slices"
	"strings"

	"github.com/steno/steno/envelope"
	"github.com/steno/steno/internal/codex/fact"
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

	opened    bool // its start has come
	start     any  // its content then, if closing it needs that
	startSize int
	called    bool // its tool_call has gone out
	streams   *streams
	holed     bool // some of its deltas may have been missed
	paused    bool // and none has come since
	weight    int  // its share of Mapper.held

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

type itemStartedParams struct {
	fact.InTurn
	Item lenient.Raw `json:"item" as:"itemHead"`
	AtMs int64       `json:"startedAtMs"`
}

func (m *Mapper) itemStarted(p *itemStartedParams) {
	m.refine(p.AtMs)
	m.itemBegan(&fact.ItemBegan{InTurn: p.InTurn, Item: fact.Item{JSON: p.Item}})
}

type itemCompletedParams struct {
	fact.InTurn
	Item lenient.Raw `json:"item" as:"itemHead"`
	AtMs int64       `json:"completedAtMs"`
}

func (m *Mapper) itemCompleted(p *itemCompletedParams) {
	m.refine(p.AtMs)
	m.itemEnded(&fact.ItemEnded{InTurn: p.InTurn, Item: fact.Item{JSON: p.Item}})
}

// identify finds an item's thread, turn, type and id. The thread is nil if it belongs nowhere.
func (m *Mapper) identify(where fact.InTurn, given *fact.Item) (th *thread, t *turn, head itemHead) {
	th = m.thread(where.ThreadID)
	if th == nil {
		return nil, nil, head
	}
	t = th.turn(where.TurnID)
	head.ID = given.ID
	switch content := given.Content.(type) {
	case nil:
		m.decode("item", given.JSON, &head)
		if !given.JSON.IsObject() {
			m.note(th, t, envelope.NoteGap, "Codex sent an item that could not be read.")
			return nil, nil, head
		}
	case *fact.Unknown:
		head.Type = content.Type
	default:
		head.Type = itemTypes[reflect.TypeOf(content).Elem()]
	}
	head.Type = cmp.Or(head.Type, "unknown")
	head.ID = cmp.Or(head.ID, head.Type)
	return th, t, head
}

// contentOf returns what was given of an item as the struct that its rule takes.
func (m *Mapper) contentOf(it *item, given fact.Item) any {
	unknown, isUnknown := given.Content.(*fact.Unknown)
	switch {
	case isUnknown && it.rule != unknownItem: // history spells the name of a known type
		given.JSON = unknown.Whole
	case given.Content != nil:
		return given.Content
	case it.rule == unknownItem:
		return &fact.Unknown{Type: it.kind, Whole: given.JSON}
	}
	content := reflect.New(it.rule.reads).Interface()
	m.decode(it.kind, given.JSON, content)
	return content
}

func (m *Mapper) itemBegan(f *fact.ItemBegan) {
	th, t, head := m.identify(f.InTurn, &f.Item)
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
	if it.rule.role != speech { // speech begins empty
		f.Item.JSON = f.Item.JSON.Clone()
		it.start = m.contentOf(it, f.Item)
		it.startSize = len(f.Item.JSON)
	}
	m.openItem(it, it.start, f.Item.Billed)
	if it.called {
		it.start = nil
		it.startSize = 0
	}
	m.weigh(it)
}

func (m *Mapper) itemEnded(f *fact.ItemEnded) {
	th, t, head := m.identify(f.InTurn, &f.Item)
	if th == nil {
		return
	}
	it := t.items[head.ID]
	digest := maphash.String(digestSeed, string(f.Item.JSON))
	switch {
	case it != nil && it.finished && it.digest == digest && f.Item.JSON != "":
		return
	case it != nil && it.kind == head.Type && it.partial:
		it.partial = false
		it.late = true
	case it == nil || it.finished || it.kind != head.Type:
		if role := ruleOf(head.Type).role; role != command && role != stray {
			m.startTurn(th, t)
		}
		it = m.newItem(th, t, head.ID, head.Type)
	}
	first := len(m.out)
	content := m.contentOf(it, f.Item)
	if !it.opened && !it.late {
		m.openItem(it, content, f.Item.Billed)
	}
	it.digest = digest
	m.finish(it, content)
	for i := first; i < len(m.out); i++ {
		switch e := &m.out[i]; {
		case e.Kind == envelope.ToolCall && !f.Began.IsZero():
			e.Time = f.Began
		case e.Kind == envelope.ToolResult && f.Cut:
			e.Truncated = true
		}
	}
}

// openItem does what an item's rule does at first sight. If the item's response is billed,
// the turn owes no more than it did.
func (m *Mapper) openItem(it *item, content any, billed bool) {
	owed := it.turn.owed
	if it.rule.open != nil {
		it.rule.open(m, it, content)
	}
	if billed {
		it.turn.owed = owed
	}
}

func ruleOf(kind string) *itemRule { return cmp.Or(items[kind], unknownItem) }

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

func (m *Mapper) finish(it *item, content any) {
	it.finished = true
	it.thread.items = slices.DeleteFunc(it.thread.items, func(open *item) bool { return open == it })
	it.rule.complete(m, it, content)
	m.endStreams(it)
	it.start = nil
	m.weigh(it)
}

// closeItem finishes an item that Codex has not, with what is known of it.
func (m *Mapper) closeItem(it *item) {
	if it.finished {
		return
	}
	first := len(m.out)
	it.partial = true
	m.finish(it, m.contentOf(it, fact.Item{Content: it.start}))
	if it.recovered {
		kept := slices.DeleteFunc(m.out[first:], func(e envelope.Envelope) bool { return e.ItemID == it.id })
		m.out = m.out[:first+len(kept)]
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
	e.ItemID = it.id
	e.Partial = it.partial
	e.Recovered = it.late
	return e
}
