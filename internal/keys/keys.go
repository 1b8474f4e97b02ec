// Package keys spells the identities of canonical envelopes. Every source uses
// it, so that one fact has one key however it was learnt.
//
// Keys are stored, and compared with those of later releases. A spelling here changes
// only if what was stored under the old one is still found, as by [FromSecret].
package keys

import (
	"hash/crc32"
	"strconv"
	"strings"
	"time"

	"github.com/steno/steno/envelope"
	"github.com/steno/steno/usage"
)

// Session is the key of a thread's session_started.
const Session = "session"

var escaper = strings.NewReplacer("%", "%25", "/", "%2F", "#", "%23", "~", "%7E")

func escape(id string) string {
	if !strings.ContainsAny(id, "%/#~") {
		return id
	}
	return escaper.Replace(id)
}

// Turn is the key of a turn's start, end or reversal.
func Turn(turn string, kind envelope.Kind) string {
	return escape(turn) + "/" + string(kind)
}

// Item is the key of an item's envelope of one kind.
func Item(turn, item string, kind envelope.Kind) string {
	return escape(turn) + "/" + string(kind) + "/" + escape(item)
}

// ResultOf is the key of the tool_result that answers the tool_call with key call.
func ResultOf(call string) string {
	if turn, item, ok := strings.Cut(call, "/"+string(envelope.ToolCall)+"/"); ok {
		return turn + "/" + string(envelope.ToolResult) + "/" + item
	}
	return call + "/result"
}

// Response is the key of a bill whose response id is known.
func Response(turn, responseID string) string {
	return escape(turn) + "/response/" + escape(responseID)
}

// Total is the key of a bill that is known by the total that it led to.
func Total(turn string, total usage.Tokens) string {
	return escape(turn) + "/total/" + numbers(total.Input, total.Cached, total.CacheWrite, total.Output, total.Reasoning)
}

const gapPrefix = "/gap/"

// Gap is the key of the one bill for all that was spent, unseen, up to a total.
func Gap(total usage.Tokens) string { return gapPrefix + numbers(total.Input, total.Output) }

// GapNote is the key of the gap note that goes with such a bill.
func GapNote(billKey string) string { return billKey + "/note" }

// GapBill is the key of the bill, given that or the key of its note.
func GapBill(key string) string { return strings.TrimSuffix(key, "/note") }

// IsGap reports whether key is from [Gap] or [GapNote].
func IsGap(key string) bool { return strings.HasPrefix(key, gapPrefix) }

// Context is the key of a report of how full the context is.
func Context(turn string, total usage.Tokens, used int64) string {
	return escape(turn) + "/context/" + numbers(total.Input, total.Output, used)
}

// Event is the key of something that has no id, such as a note or a checklist.
// The subject tells it from others of its sort, so that a recorder that joins a
// turn midway does not take its first event for the turn's first.
func Event(turn, sort, subject string) string {
	return escape(turn) + "/event/" + escape(sort) + "/" + digest(Words(subject))
}

// Unnamed returns an item id for history that has lost the real one. The item is
// the nth in its turn, from 0, of those with its kind and text.
func Unnamed(kind envelope.Kind, text string, n int) string {
	return unnamedPrefix + digest(string(kind)+Words(text)) + "-" + strconv.Itoa(n)
}

// UnnamedTurn returns an id for a turn that is known only by its prompt. A stored turn does
// not begin with its prompt, so it could not be known again under another spelling.
func UnnamedTurn(prompt string) string {
	return unnamedPrefix + digest(string(envelope.TurnStarted)+prompt) + "-0"
}

// FromSecret reports whether e's key is from [Event] or [Unnamed], and not spelt from the
// [Words] of its subject. Format 1 spelt it from the subject itself, secrets and all.
func FromSecret(e *envelope.Envelope, words string) bool {
	if IsUnnamed(e.ItemID) {
		return !strings.HasPrefix(e.ItemID, unnamedPrefix+digest(string(e.Kind)+words)+"-")
	}
	key, _, _ := strings.Cut(e.Key, "#")
	return !strings.HasSuffix(key, "/"+digest(words)) && !strings.HasSuffix(key, "/"+digest(Dated(words, e.Time)))
}

// Dated returns the subject of an [Event] that only its time tells from an earlier one like it.
func Dated(subject string, at time.Time) string {
	return Words(subject) + strconv.FormatInt(at.UnixMilli(), 10)
}

// IsUnnamed reports whether the item id is from [Unnamed].
func IsUnnamed(item string) bool { return strings.HasPrefix(item, unnamedPrefix) }

const unnamedPrefix = "unnamed-"

// Nth tells apart repeats of one key, counting from 0.
func Nth(key string, n int) string {
	if n == 0 {
		return key
	}
	return key + "#" + strconv.Itoa(n)
}

// NthTurn tells apart turns that would have the same id, counting from 0.
func NthTurn(id string, n int) string {
	if n == 0 {
		return id
	}
	return id + "-" + strconv.Itoa(n)
}

// InTurn returns key as it would be in another turn.
func InTurn(key, turn string) string {
	_, rest, _ := strings.Cut(key, "/")
	return escape(turn) + "/" + rest
}

// A Counter numbers the repeats of keys. The zero value is ready.
type Counter map[string]int

// Next returns key the first time, and a key of its own every later time.
func (c *Counter) Next(key string) string {
	if *c == nil {
		*c = Counter{}
	}
	(*c)[key]++
	return Nth(key, (*c)[key]-1)
}

// digest outlives redaction, and would confirm a guess at a password in its subject. So it
// is taken of the subject's [Words].
func digest(subject string) string {
	return strconv.FormatUint(uint64(crc32.ChecksumIEEE([]byte(subject))), 36)
}

func numbers(ns ...int64) string {
	b := make([]byte, 0, 64)
	for _, n := range ns {
		b = strconv.AppendInt(append(b, '.'), n, 10)
	}
	return string(b[1:])
}
