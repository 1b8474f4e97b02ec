package mapper

import (
	"strings"

	"github.com/steno/steno/internal/jsontext"
	"github.com/steno/steno/internal/jsontext/lenient"
)

// Four lines in five are deltas, and an item's deltas differ only in their text
// and their time. So the general path leaves the shape of a delta's line behind,
// and the next line that has that shape needs no more parsing than those two
// values. Any other line takes the general path.

const (
	deltaMember = `,"delta":`
	timeMember  = `,"emittedAtMs":`

	maxShapeSize = 1024
	maxMethodEnd = 64 // by here a delta's line has named its method, which ends in "delta" or "Delta"
)

// A shape is a valid line: head, any JSON string, tail, any time, and a brace.
type shape struct {
	head, tail string
	item       *item
	lane       lane
	part       int64
}

// shapes holds the latest shape of each stream of the open items.
type shapes struct {
	byHead map[string]*shape
	last   *shape
}

// learn remembers the shape of line, whose delta has just been added to an item.
func (s *shapes) learn(line, delta string, it *item, l lane, part int64) {
	start := strings.Index(line, deltaMember) + len(deltaMember)
	end := strings.LastIndex(line, timeMember) + len(timeMember)
	if start < len(deltaMember) || end < start+len(delta) || !strings.HasPrefix(line[start:], delta) {
		return
	}
	head := line[:start]
	tail := line[start+len(delta) : end]
	if _, ok := closingTime(line[end:]); !ok || len(head)+len(tail) > maxShapeSize {
		return
	}
	// With no escape and no others of their names, these are the members that were read.
	fixed := head + tail
	if strings.Contains(fixed, `\`) || strings.Count(fixed, `"delta"`) != 1 || strings.Count(fixed, `"emittedAtMs"`) != 1 {
		return
	}
	if s.byHead == nil {
		s.byHead = map[string]*shape{}
	}
	st := it.streams.of(l)
	s.forget(st)
	st.head = fixed[:len(head)]
	s.byHead[st.head] = &shape{st.head, fixed[len(head):], it, l, part}
}

func (s *shapes) forget(st *stream) {
	delete(s.byHead, st.head)
	s.last = nil
}

func (s *shapes) find(line string) *shape {
	if s.last != nil && strings.HasPrefix(line, s.last.head) {
		return s.last
	}
	if !strings.Contains(line[:min(len(line), maxMethodEnd)], `elta"`) {
		return nil
	}
	i := strings.Index(line[:min(len(line), maxShapeSize)], deltaMember)
	if i < 0 {
		return nil
	}
	s.last = s.byHead[line[:i+len(deltaMember)]]
	return s.last
}

// shortcut maps line if it is a delta of a known shape, and reports whether it was.
func (m *Mapper) shortcut(line string) bool {
	s := m.shapes.find(line)
	if s == nil {
		return false
	}
	rest := line[len(s.head):]
	delta := rest[:jsontext.StringLen(rest)]
	rest, ok := strings.CutPrefix(rest[len(delta):], s.tail)
	if !ok || delta == "" {
		return false
	}
	ms, ok := closingTime(rest)
	if !ok {
		return false
	}
	m.date(ms)
	m.open.MoveToBack(s.item.thread.element)
	m.extend(s.item, s.lane, s.part, m.unquote(delta))
	return true
}

// closingTime reads a positive integer and the brace that ends the line.
func closingTime(rest string) (ms int64, ok bool) {
	const maxDigits = 18 // any such number fits
	digits, ok := strings.CutSuffix(rest, "}")
	if !ok || digits == "" || digits[0] == '0' || len(digits) > maxDigits {
		return 0, false
	}
	for i := range len(digits) {
		digit := digits[i] - '0'
		if digit > 9 {
			return 0, false
		}
		ms = ms*10 + int64(digit)
	}
	return ms, true
}

// cutFrame takes apart a valid notification in Codex's own layout, without the
// walk through its params that would find where they end.
func cutFrame(line string) (msg message, ok bool) {
	rest, ok := strings.CutPrefix(line, `{"method":`)
	method := rest[:jsontext.StringLen(rest)]
	rest, hasParams := strings.CutPrefix(rest[len(method):], `,"params":`)
	colon := strings.LastIndexByte(rest, ':') + 1
	params, hasTime := strings.CutSuffix(rest[:colon], timeMember)
	if !ok || method == "" || !hasParams || !hasTime || !strings.HasSuffix(params, "}") {
		return msg, false
	}
	ms, ok := closingTime(rest[colon:])
	if !ok || params[0] != '{' || jsontext.Check(params, jsontext.MaxDepth-1) != nil {
		return msg, false
	}
	return message{Method: lenient.Raw(method), Params: lenient.Raw(params), EmittedAtMs: ms}, true
}
