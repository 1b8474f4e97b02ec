package ledger

import (
	"container/list"
	"hash/maphash"
	"slices"
	"time"

	"github.com/steno/steno/envelope"
	"github.com/steno/steno/internal/keys"
	"github.com/steno/steno/internal/mapping"
)

// An identity is the hash of a key. With 64 bits and a seed that no input can
// know, two of a thread's keys do not collide in practice.
type identity uint64

var seed = maphash.MakeSeed()

func identify[T comparable](name T) identity { return identity(maphash.Comparable(seed, name)) }

type standing uint8

const (
	absent standing = iota
	provisional
	final
)

// A Thread is what the ledger knows of one transcript.
type Thread struct {
	id    string
	next  int64
	seen  map[identity]standing
	open  []opening
	twins twins
	stubs stubs
	// heard has, for each turn with a script's commands, the time of its latest live
	// report of usage. Codex sends one after its response's commands.
	heard map[identity]time.Time
	bills

	element *list.Element // in Ledger.idle
	weight  int
}

// An opening is a turn without its end, or a call without its result.
type opening struct {
	kind                   envelope.Kind
	key                    string
	turnID, itemID, callID string
	time                   time.Time
	// left is whether it was found in the history, and this process has not seen it live.
	left bool
}

// NewThread returns a thread with nothing in it.
func NewThread(id string) *Thread {
	return &Thread{id: id, seen: map[identity]standing{}, twins: twins{}, stubs: stubs{}, heard: map[identity]time.Time{}}
}

// Resume continues a thread of which only the position is known.
func (t *Thread) Resume(next int64, mark Mark) {
	if next > t.next {
		t.next, t.mark, t.unseen = next, mark, true
		t.seen[identify(keys.Session)] = final
	}
}

// Load takes the next envelope of the stored transcript.
func (t *Thread) Load(e *envelope.Envelope) {
	if e.Kind == envelope.TurnStarted {
		t.markTurn(e.TurnID)
	}
	t.record(e, detailOf(e), true)
	t.next, t.unseen = e.Seq+1, true
}

// Admit appends to dst, numbered, what e adds to the transcript: usually e, and
// nothing if it is there already, which the second result reports.
func (t *Thread) Admit(dst []envelope.Envelope, e *envelope.Envelope) (_ []envelope.Envelope, repeat bool) {
	if e.Kind == envelope.SessionStarted {
		return t.admitSession(dst, e)
	}
	if t.next == 0 {
		dst = t.enter(dst, &envelope.Envelope{Kind: envelope.SessionStarted, ThreadID: t.id, RawSessionID: t.id, Time: e.Time})
	}
	if e.Ephemeral {
		if t.seen[identify(keys.Item(e.TurnID, e.ItemID, e.Kind))] == absent {
			dst = append(dst, *e)
		}
		return dst, false
	}

	d := detailOf(e)
	for _, missing := range t.gap(e, d) {
		if t.seen[identify(missing.Key)] == absent {
			dst = t.enter(dst, &missing)
		}
	}
	was := t.seen[identify(e.Key)]
	if was == absent && (t.twins.match(e, d) || t.spanned(e, d) || t.outdated(e, d) || t.knowsBetter(e)) {
		was, t.seen[identify(e.Key)] = final, final
	}
	if was == final || was == provisional && e.Provisional() {
		t.claim(e)
		if e.Recovered && d.Total != nil && !keys.IsGap(e.Key) {
			t.follow(e, d)
		}
		return dst, true
	}
	if named := t.name(e); named != nil {
		dst = t.enterWith(dst, named, d)
		t.twins.match(e, d) // e is its twin, and no other item is
		t.seen[identify(e.Key)] = final
		return dst, false
	}
	if e.Kind == envelope.TurnStarted && !e.Recovered {
		dst = t.closeLeft(dst, func(*opening) bool { return true })
	}
	dst = t.enterWith(dst, e, d)
	if was == provisional {
		dst[len(dst)-1].Recovered = true
	}
	return dst, false
}

// detailOf decodes the details of the envelopes that have some for the ledger.
func detailOf(e *envelope.Envelope) *envelope.Detail {
	if e.Kind == envelope.TokenUsage || e.Kind == envelope.Usage || e.Kind == envelope.SessionStarted || e.Note == envelope.NoteUsageUnreported {
		return new(e.Detail())
	}
	return &noDetail
}

var noDetail envelope.Detail

// outdated reports whether e speaks of a lost turn that has had its real end.
func (t *Thread) outdated(e *envelope.Envelope, d *envelope.Detail) bool {
	return d.Reason == string(envelope.Lost) && t.ended(e.TurnID)
}

// admitSession takes a thread's start. Any after the first says that the thread
// was out of sight: live, that it is back; recovered, that its history follows.
func (t *Thread) admitSession(dst []envelope.Envelope, e *envelope.Envelope) (_ []envelope.Envelope, repeat bool) {
	t.unseen, t.healed = t.unseen || t.next > 0 || e.Recovered, t.healed || e.Recovered
	if t.next == 0 {
		return t.enter(dst, e), false
	}
	if t.mark.Total == nil && t.marked.IsZero() {
		t.mark.Total = e.Detail().Total
	}
	if d := e.Detail(); d.Resumed && !d.Running && !e.Recovered {
		// What opened later than this resume is its own, stored by an earlier replay of it.
		dst = t.closeLeft(dst, func(o *opening) bool { return !o.time.IsZero() && o.time.Before(e.Time) })
	}
	return dst, true
}

func (t *Thread) enter(dst []envelope.Envelope, e *envelope.Envelope) []envelope.Envelope {
	return t.enterWith(dst, e, detailOf(e))
}

func (t *Thread) enterWith(dst []envelope.Envelope, e *envelope.Envelope, d *envelope.Detail) []envelope.Envelope {
	dst = append(dst, *e)
	e = &dst[len(dst)-1]
	if e.Kind == envelope.SessionStarted {
		e.Key = keys.Session
	}
	e.Seq = t.next
	t.next++
	t.record(e, d, false)
	return dst
}

func (t *Thread) record(e *envelope.Envelope, d *envelope.Detail, loaded bool) {
	id := identify(e.Key)
	supersedes := t.seen[id] != absent
	if t.seen[id] = final; e.Provisional() {
		t.seen[id] = provisional
	}
	t.twins.record(e, d)
	t.stubs.record(e)
	t.witness(e, d)
	t.follow(e, d)
	switch e.Kind {
	case envelope.TurnStarted, envelope.ToolCall:
		if !supersedes {
			t.open = append(t.open, opening{e.Kind, e.Key, e.TurnID, e.ItemID, e.ToolCallID, e.Time, loaded})
		}
	case envelope.TurnEnded:
		t.shut(envelope.TurnStarted, e.TurnID, "")
	case envelope.ToolResult:
		t.shut(envelope.ToolCall, e.TurnID, e.ToolCallID)
	}
}

func (t *Thread) shut(kind envelope.Kind, turnID, callID string) {
	if i := slices.IndexFunc(t.open, func(o opening) bool {
		return o.kind == kind && o.turnID == turnID && o.callID == callID
	}); i >= 0 {
		t.open = slices.Delete(t.open, i, i+1)
	}
}

// claim notes that a source of this process is following what e opens.
func (t *Thread) claim(e *envelope.Envelope) {
	for i := range t.open {
		if t.open[i].key == e.Key && !e.Recovered {
			t.open[i].left = false
		}
	}
}

// closeLeft gives a provisional end to what an earlier process left open: the
// calls first, since they lie within the turns.
func (t *Thread) closeLeft(dst []envelope.Envelope, which func(*opening) bool) []envelope.Envelope {
	left := slices.DeleteFunc(slices.Clone(t.open), func(o opening) bool { return !o.left || !which(&o) })
	for _, o := range left {
		if o.kind == envelope.ToolCall {
			dst = t.enter(dst, &envelope.Envelope{
				Kind: envelope.ToolResult, ThreadID: t.id, TurnID: o.turnID, Key: keys.ResultOf(o.key),
				ItemID: o.itemID, ToolCallID: o.callID, ToolIsError: true, Partial: true, Empty: envelope.MemberToolResult,
			})
		}
	}
	for _, o := range left {
		if o.kind != envelope.TurnStarted {
			continue
		}
		if note := mapping.LostUsage(t.id, o.turnID); t.seen[identify(note.Key)] == absent {
			dst = t.enter(dst, &note)
		}
		dst = t.enter(dst, &envelope.Envelope{
			Kind: envelope.TurnEnded, ThreadID: t.id, TurnID: o.turnID,
			Key: keys.Turn(o.turnID, envelope.TurnEnded), EndReason: envelope.Lost,
		})
	}
	return dst
}
