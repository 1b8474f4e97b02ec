package transcript

import (
	"bytes"
	"cmp"
	"hash/maphash"
	"slices"
	"time"

	"github.com/steno/steno/envelope"
)

// A Change is what one envelope did to a thread.
type Change struct {
	// Skipped reports that it added nothing: it is of an unknown kind, a repeat,
	// another thread's, or an ephemeral that came too late.
	Skipped bool
	// Superseded reports that it took the place of a provisional or truncated envelope.
	Superseded bool
	// Turn and Item are what it added or changed, or nil. An item is the same
	// pointer from its first ephemeral on.
	Turn *Turn
	Item *Item
	// Vanished lists the items that only ever streamed: their turn ended without
	// them, or they turned out to be more of Item.
	Vanished []*Item
	// Findings lists what is wrong with its number, key or thread.
	Findings []Finding
}

var seed = maphash.MakeSeed()

// hash has 64 bits and a seed that no input can know, so two keys do not collide in practice.
func hash(key string) uint64 { return maphash.String(seed, key) }

// A fact is what a key stands for.
type fact struct {
	kind        envelope.Kind
	replaceable bool // it is provisional or cut
	// item is set if a later envelope may supersede or close it.
	item *Item
	// billed is the turn of a bill that has no model.
	billed *Turn
}

// Add folds in the thread's next envelope, of either lane, in amortised constant
// time. It takes any envelope: what is wrong with one goes into the verdict.
func (t *Thread) Add(e envelope.Envelope) Change {
	if t.facts == nil {
		t.byID = map[string]*Turn{}
		t.facts = map[uint64]fact{}
		t.drafts = map[itemID]*Item{}
		t.calls = map[itemID][]*Item{}
		t.orphans = map[itemID]*Item{}
	}
	if t.Outline && t.last != nil {
		t.last.forget()
	}
	t.ID = cmp.Or(t.ID, e.ThreadID)

	var c Change
	before := len(t.findings)
	switch {
	case e.ThreadID != "" && e.ThreadID != t.ID:
		t.findings.add(Damaged, Numbering, &e, "an envelope of thread %s is among this thread's", e.ThreadID)
		c.Skipped = true
	case e.Ephemeral:
		c = t.addEphemeral(&e)
	default:
		c = t.addCanonical(&e)
	}
	c.Findings = slices.Clip(t.findings[before:])
	t.last = c.Item
	return c
}

// owned returns a copy of e to keep, whose JSON the caller of Add cannot change.
func owned(e *envelope.Envelope) envelope.Envelope {
	own := *e
	own.Details = bytes.Clone(e.Details)
	own.Unknown = bytes.Clone(e.Unknown)
	return own
}

func (t *Thread) addCanonical(e *envelope.Envelope) Change {
	prior, seen := t.facts[hash(e.Key)]
	supersedes := seen && prior.replaceable && prior.kind == e.Kind && e.Recovered
	// Without a key, only its number tells a repeat.
	repeat := seen && !supersedes || e.Key == "" && e.Seq < t.next
	t.number(e, repeat)
	if repeat {
		return Change{Skipped: true}
	}

	c := Change{Superseded: supersedes}
	var billed *Turn
	switch e.Kind {
	case envelope.SessionStarted, envelope.SessionTitle, envelope.SessionEnded, envelope.Usage:
		t.addSession(e)
	case envelope.TokenUsage:
		c.Turn = t.listedTurn(e)
		c.Turn.Bill.add(e.Model, e.Tokens())
		t.Bill.add(e.Model, e.Tokens())
		if e.Model == "" {
			billed = c.Turn
		}
	case envelope.TurnStarted, envelope.TurnEnded, envelope.TurnReverted:
		c.Skipped = e.TurnID == ""
		if c.Skipped {
			t.findings.add(Damaged, Pairing, e, "%s names no turn", e.Kind)
			break
		}
		c.Turn = t.listedTurn(e)
		c.Vanished = t.addTurnEvent(c.Turn, e)
	case envelope.UserMessage, envelope.AssistantText, envelope.AssistantThinking, envelope.Plan,
		envelope.SystemNote, envelope.ToolCall, envelope.ToolResult:
		c.Item, c.Vanished = t.addItem(e, prior.item)
		c.Turn = c.Item.turn
		t.addNote(c.Item)
	default:
		c.Skipped = true
	}
	known := fact{kind: e.Kind, replaceable: e.Provisional() || e.Truncated, billed: billed}
	if known.replaceable || e.Note == envelope.NoteGap {
		known.item = c.Item
	}
	if e.Key != "" {
		t.facts[hash(e.Key)] = known
	}
	return c
}

// addNote applies a note that amends the thread. One that only corrects an earlier
// envelope is not shown itself.
func (t *Thread) addNote(item *Item) {
	switch e := &item.Envelope; e.Note {
	case envelope.NoteSpawned:
		t.ParentID = cmp.Or(t.ParentID, e.ParentThreadID)
		t.Cwd = cmp.Or(t.Cwd, e.Cwd)
	case envelope.NoteGapClosed:
		item.hidden = true
		if gap := t.facts[hash(e.Detail().Of)].item; gap != nil && gap.Envelope.Note == envelope.NoteGap {
			gap.hidden = true
		}
	case envelope.NoteUsageAttributed:
		item.hidden = true
		d := e.Detail()
		if from := t.facts[hash(d.Of)].billed; from != nil && d.Attributed != nil {
			from.Bill.takeUnknown(*d.Attributed)
			t.Bill.takeUnknown(*d.Attributed)
			item.turn.Bill.add(e.Model, *d.Attributed)
			t.Bill.add(e.Model, *d.Attributed)
		}
	default:
	}
}

func (t *Thread) number(e *envelope.Envelope, repeat bool) {
	switch {
	case e.Seq == t.next+1:
		t.findings.add(Missing, Numbering, e, "seq %d is missing", t.next)
	case e.Seq > t.next:
		t.findings.add(Missing, Numbering, e, "seq %d to %d are missing", t.next, e.Seq-1)
	case e.Seq < t.next:
		t.findings.add(Damaged, Numbering, e, "seq %d comes where %d is due", e.Seq, t.next)
	case e.Seq == 0 && e.Kind != envelope.SessionStarted:
		t.findings.add(Damaged, Numbering, e, "seq 0 is %s, not session_started", e.Kind)
	}
	if repeat && e.Seq >= t.next {
		t.findings.add(Damaged, RepeatedKey, e, "seq %d repeats the key %q", e.Seq, e.Key)
	}
	t.next = max(t.next, e.Seq+1)
}

func (t *Thread) addSession(e *envelope.Envelope) {
	switch e.Kind {
	case envelope.SessionStarted:
		if t.announced {
			t.findings.add(Damaged, Numbering, e, "the session starts again at seq %d", e.Seq)
			return
		}
		t.announced = true
		t.Model = e.Model
		t.Cwd = e.Cwd
		t.Fork = e.Detail().Fork
		t.ParentID = cmp.Or(e.ParentThreadID, t.ParentID)
	case envelope.SessionTitle:
		if advance(&t.titledAt, e) {
			t.Title = e.Text
		}
	case envelope.Usage:
		if advance(&t.filledAt, e) {
			t.ContextUsed = e.ContextUsedTokens
			t.ContextWindow = cmp.Or(e.ContextWindowTokens, t.ContextWindow)
		}
	default:
		t.Ended = true
	}
}

// advance moves at to e's time and reports true, unless e was recovered from before it.
func advance(at *time.Time, e *envelope.Envelope) bool {
	if e.Recovered && e.Time.Before(*at) {
		return false
	}
	*at = e.Time
	return true
}

func (t *Thread) addTurnEvent(turn *Turn, e *envelope.Envelope) (vanished []*Item) {
	switch e.Kind {
	case envelope.TurnStarted:
		if turn.Started {
			t.findings.add(Damaged, Pairing, e, "the turn starts again at seq %d", e.Seq)
		}
		turn.Started = true
		t.Ended = t.Ended && e.Recovered
		if !e.Time.IsZero() {
			turn.Time = e.Time
		}
		return nil
	case envelope.TurnEnded:
		if turn.over() {
			t.findings.add(Damaged, Pairing, e, "the turn ends again at seq %d", e.Seq)
			return nil
		}
		turn.found = turn.End != nil && !e.Provisional()
		turn.End = new(owned(e))
	default:
		turn.Reverted = true
	}
	return t.sweep(turn)
}

// turn returns the turn that e belongs to, which Turns may not list yet.
func (t *Thread) turn(e *envelope.Envelope) *Turn {
	turn := t.byID[e.TurnID]
	if e.TurnID == "" {
		turn = t.outside
	}
	if turn == nil {
		turn = &Turn{ID: e.TurnID, live: map[itemID]*Item{}}
		if e.TurnID == "" {
			t.outside = turn
		} else {
			t.byID[e.TurnID] = turn
		}
	}
	return turn
}

// listedTurn is turn for a canonical envelope, the first of which gives a turn its place.
func (t *Thread) listedTurn(e *envelope.Envelope) *Turn {
	if run := t.outside; e.TurnID == "" && run != nil && run.listed {
		// What is recovered stands alone, to be placed by its own time.
		if run != t.turns[len(t.turns)-1] || run.Recovered || e.Recovered {
			t.outside = nil
		}
	}
	turn := t.turn(e)
	if !turn.listed {
		turn.listed = true
		turn.seq = e.Seq
		turn.Time = e.Time
		turn.Recovered = e.Recovered
		t.turns = append(t.turns, turn)
	}
	return turn
}
