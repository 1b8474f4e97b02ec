package ledger

import (
	"time"

	"github.com/steno/steno/envelope"
	"github.com/steno/steno/internal/keys"
)

// lateness is how long after its record in history a live envelope may be dated.
const lateness = 2 * time.Second

// facts answers "is this the same fact?": by key, and else by the [keys.Identity]
// that the agent gives. It keeps hashes, and no content.
type facts struct {
	states map[keys.Alias]state
	offers map[keys.Alias]offer
	covers map[keys.Alias]time.Time
	// partials has the latest partial item of each turn and kind, tools aside.
	partials map[keys.Alias]partialItem
	// cuts has each envelope whose state is cut.
	cuts map[keys.Alias]cutCopy
	// offeredCalls has the ids of the calls that can be found under an alias, oldest first.
	// sameCall has, for a call that found one, its id.
	offeredCalls map[keys.Alias][]string
	sameCall     map[keys.Alias]string
}

// A state is what the transcript has under a key.
type state uint8

const (
	absent state = iota
	provisional
	cut // it is known to lack a part, which a fuller copy may have
	final
)

// An offer counts the envelopes that can still be found under an alias.
type offer struct {
	open   int32
	latest int64 // Unix time of the latest of them
}

type cutCopy struct {
	size     int
	redacted bool
}

// A partialItem is an item that was closed with what had streamed.
type partialItem struct {
	key, itemID string
	closed      time.Time
	// words is the hash of its text's first length bytes.
	length int
	words  keys.Alias
	// changed is whether a user's redaction has made its text of no use for comparing.
	changed bool
}

var forever = time.Unix(1<<40, 0)

func newFacts() facts {
	return facts{
		states: map[keys.Alias]state{}, offers: map[keys.Alias]offer{},
		covers: map[keys.Alias]time.Time{}, partials: map[keys.Alias]partialItem{}, cuts: map[keys.Alias]cutCopy{},
		offeredCalls: map[keys.Alias][]string{}, sameCall: map[keys.Alias]string{},
	}
}

func (f *facts) len() int { return len(f.states) + len(f.offers) }

func (f *facts) state(key string) state { return f.states[keys.AliasOf(key)] }

func (f *facts) setFinal(key string) { f.states[keys.AliasOf(key)] = final }

// turnEnded reports whether a turn has had its real end.
func (f *facts) turnEnded(turnID string) bool {
	return f.state(keys.Turn(turnID, envelope.TurnEnded)) == final
}

func (f *facts) record(e entry) {
	switch key := keys.AliasOf(e.Key); {
	case e.Provisional():
		f.states[key] = provisional
	case e.Truncated:
		f.states[key] = cut
		f.cuts[key] = cutCopy{sizeOf(e), e.Redacted}
	default:
		f.states[key] = final
	}
	for _, alias := range e.identity.Offers {
		f.offers[alias] = offer{f.offers[alias].open + 1, e.Time.Unix()}
		if e.Kind == envelope.ToolCall {
			f.offeredCalls[alias] = append(f.offeredCalls[alias], e.ToolCallID)
		}
	}
	for _, cover := range e.identity.Covers {
		if cover.Until.IsZero() {
			f.covers[cover.Alias] = forever
		} else if cover.Until.After(f.covers[cover.Alias]) {
			f.covers[cover.Alias] = cover.Until
		}
	}
	if e.Partial && e.ToolCallID == "" && !e.identity.Unnamed {
		words := keys.Opening(e.Text)
		f.partials[sortOf(e)] = partialItem{e.Key, e.ItemID, e.Time, len(words), keys.AliasOf(words), e.Digest != ""}
	}
}

// improves reports whether e is better than what the transcript has under its key.
func (f *facts) improves(e entry) bool {
	switch key := keys.AliasOf(e.Key); {
	case f.states[key] == provisional:
		return !e.Provisional()
	case f.states[key] != cut || e.Provisional():
		return false
	case f.cuts[key].redacted && !e.Redacted: // it would bring back what was taken out since
		return false
	default:
		// The marks of a cut and of redaction change a copy's size a little.
		stored := f.cuts[key].size
		margin := stored / 8
		return sizeOf(e) > stored+margin || !e.Truncated && sizeOf(e) >= stored-margin
	}
}

func sizeOf(e entry) int { return len(e.Text) + len(e.ToolResult) }

func callOf(e entry) keys.Alias { return keys.AliasOf([...]string{e.TurnID, e.ToolCallID}) }

func sortOf(e entry) keys.Alias {
	return keys.AliasOf([...]string{e.TurnID, string(e.Kind), string(e.Note)})
}

// take uses up an offer that e seeks, and reports whether there was one.
func (f *facts) take(e entry) bool {
	for _, alias := range e.identity.Seeks {
		o := f.offers[alias]
		// Words that are said again after the history was read are a new fact. A partial
		// item is dated when it was closed, which may be long after it was said.
		live := e.ItemID != "" && !e.Recovered && !e.Partial
		saidAgain := live && o.latest > 0 && e.Time.After(time.Unix(o.latest, 0).Add(lateness))
		if o.open > 0 && !saidAgain {
			f.offers[alias] = offer{o.open - 1, o.latest}
			if calls := f.offeredCalls[alias]; len(calls) > 0 {
				f.sameCall[callOf(e)] = calls[0]
				f.offeredCalls[alias] = calls[1:]
			}
			return true
		}
	}
	return false
}

// covered reports whether the transcript has all that e would tell, and tells it better.
func (f *facts) covered(e entry) bool {
	for _, alias := range e.identity.CoveredBy {
		if !e.Time.Before(f.covers[alias]) {
			return false
		}
	}
	return len(e.identity.CoveredBy) > 0 && f.covers[e.identity.NeededAfter].IsZero()
}

// completion returns e, an item that has lost its id, under the id and the key of the
// partial item that it completes.
func (f *facts) completion(e entry) (envelope.Envelope, bool) {
	if e.Partial || !e.identity.Unnamed {
		return envelope.Envelope{}, false
	}
	partial, ok := f.partials[sortOf(e)]
	if !ok || f.state(partial.key) != provisional || !partial.became(e) {
		return envelope.Envelope{}, false
	}
	named := *e.Envelope
	named.Key = partial.key
	named.ItemID = partial.itemID
	named.Recovered = true
	return named, true
}

// became reports whether e, which is of the same turn and kind, is the item's outcome.
func (p partialItem) became(e entry) bool {
	words := keys.Opening(e.Text)
	switch {
	case e.Time.Before(p.closed.Add(-lateness)): // an earlier item that was missed
		return false
	case p.changed, e.Digest != "":
		return true
	case e.Note == envelope.NoteCompaction: // the partial note says that it did not finish
		return true
	case e.Kind == envelope.UserMessage, e.Kind == envelope.SystemNote: // these do not stream
		return keys.AliasOf(words) == p.words
	}
	return len(words) >= p.length && keys.AliasOf(words[:p.length]) == p.words
}
