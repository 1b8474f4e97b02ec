package keys

import (
	"hash/crc32"
	"hash/maphash"
	"strconv"
	"time"

	"github.com/steno/steno/envelope"
	"github.com/steno/steno/redact"
)

// An Alias is the hash of a name. With 64 bits and a seed that no input can know, two
// of a thread's names do not collide in practice. It is never stored.
type Alias uint64

var seed = maphash.MakeSeed()

// AliasOf returns the alias of a name, which is a key or a struct of a name's parts.
func AliasOf[T comparable](name T) Alias { return Alias(maphash.Comparable(seed, name)) }

// An Identity is how an envelope is known besides its key. It serves an agent whose
// history tells a fact under another key than its live traffic does.
type Identity struct {
	// Offers are the names under which the same fact finds this envelope, each once.
	// Seeks are those under which this envelope looks for the same fact.
	Offers, Seeks []Alias
	// Covers is what the transcript is known to have once it has this envelope. An
	// envelope is left out if all of its CoveredBy are covered at its time, and
	// its NeededAfter is not.
	Covers      []Cover
	CoveredBy   []Alias
	NeededAfter Alias
	// Astray, unless it is zero, is offered to the thread's forks as well. The first release
	// stored the bills of some forks with the thread that they began from.
	Astray Alias
	// Unnamed marks an item that has lost its id. It may complete a partial item.
	Unnamed bool
	// CurrentTurnID, on a stored turn_started, is the id that sources give its turn today.
	CurrentTurnID string
	// A Guest has no turn. It belongs in that of the last Host before it, if that still ran.
	Host, Guest bool
}

// A Cover says that a transcript has all of something up to a time, or for good if
// that is zero.
type Cover struct {
	Alias Alias
	Until time.Time
}

// An IdentityRule gives the identity of an envelope whose details are d. It is asked
// about stored envelopes too, so it can use only what an envelope holds.
type IdentityRule func(e *envelope.Envelope, d *envelope.Detail) Identity

var builtIn = redact.New()

// Words returns text as it is compared: without the secrets that are taken out by
// default, so that it is the same whether or not it was stored redacted.
func Words(text string) string { return builtIn.Text(text) }

// Opening returns text up to where a secret stands or may begin. That part of an item
// that was cut is the same in the whole one, however each was stored.
func Opening(text string) string { return redact.BeforeMark(builtIn.Snapshot(text)) }

// Digest returns the [envelope.Envelope.Digest] of an item's [Words]. It has eight bits:
// enough to tell a turn's items apart, and too few to guess a secret by.
func Digest(words string) string {
	return strconv.FormatUint(uint64(crc32.ChecksumIEEE([]byte(words))&0xff), 16)
}
