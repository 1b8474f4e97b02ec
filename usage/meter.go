package usage

import "slices"

// A Bill is the cost of one model response.
type Bill struct {
	Tokens Tokens
	// Total is the cumulative total that the bill brings its thread to, or nil if
	// that is unknown.
	Total *Tokens
	// Skipped is how much further the total grew than all bills explain: the cost
	// of responses that were never seen. It can be set when there is nothing to bill.
	Skipped Tokens
}

// A Meter decides what one Codex thread's usage reports bill. Codex repeats its
// last report, hands totals down to forks and sub-agents, and rewinds them, so
// neither summing the last responses nor differencing the totals adds up.
//
// The zero value is ready for a thread whose past is unknown. A Meter is not
// safe for concurrent use.
type Meter struct {
	totals Converter
	// known is whether totals has the thread's real baseline; inherited, whether
	// the thread has a past even if its size is unknown.
	known, inherited bool
	inTurn           bool
	// exact is whether this turn has shown a response's own bill, and ahead is
	// what those bills will add to the next total.
	exact bool
	ahead Tokens
	// earlier has the latest totals before the baseline, oldest first.
	earlier []mark
}

// maxEarlier bounds how many reports late an old total can come, and still be known.
const maxEarlier = 512

// A mark tells one total from another.
type mark struct{ input, output, total int64 }

func markOf(t Tokens) mark { return mark{t.Input, t.Output, t.Total} }

// SetBaseline says where the thread's total stands: zero for a new thread, or
// what was last recorded for a resumed one.
func (m *Meter) SetBaseline(total Tokens) {
	m.totals.SetBaseline(total)
	m.known = true
	m.ahead = Tokens{}
	m.earlier = nil
}

// BaselineOnNext says that the total stands somewhere unknown, as after a
// resume, a fork or a revert.
func (m *Meter) BaselineOnNext() {
	m.totals.Reset()
	m.known = false
	m.inherited = true
	m.ahead = Tokens{}
	m.earlier = nil
}

// Baseline returns the last total, and whether there is one.
func (m *Meter) Baseline() (Tokens, bool) {
	return m.totals.baseline, m.known
}

// StartTurn opens a turn. Totals bill only inside one.
func (m *Meter) StartTurn() {
	m.inTurn = true
	m.exact = false
}

// EndTurn closes the turn.
func (m *Meter) EndTurn() {
	m.inTurn = false
	m.exact = false
}

// Response takes the usage of one model response (rawResponse/completed), which
// is a bill as it stands. For the rest of the turn, totals only move the
// baseline. The result is false if there is nothing to bill. For a response that
// no total will include, as a review's, pass zero and bill it yourself.
func (m *Meter) Response(cost Tokens) (Bill, bool) {
	m.exact = true
	if cost.IsZero() {
		return Bill{}, false
	}
	bill := Bill{Tokens: cost}
	m.ahead = m.ahead.Add(cost)
	if m.known {
		bill.Total = new(m.totals.baseline.Add(m.ahead))
	}
	return bill, true
}

// Update takes a cumulative report (thread/tokenUsage/updated), whose total becomes
// the baseline. It bills last if the total is exactly that much more than the baseline,
// than an earlier total, or than zero. If the total jumped in any other way, it bills last
// only if responded: the model has produced an item in this turn, and no text is still
// streaming. An earlier total that comes again changes nothing.
func (m *Meter) Update(total, last Tokens, responded bool) (Bill, bool) {
	before, known := m.Baseline()
	if total != before && m.had(total) {
		return Bill{}, false
	}
	growth, grew := total.Sub(before)
	grew = grew && (known || !m.inherited)
	if grew && growth.IsZero() {
		m.advance(total)
		if last.IsZero() { // else it is stale, and says nothing of the bills since
			m.ahead = Tokens{}
		}
		return Bill{}, false
	}
	unexplained, covered := growth.Sub(m.ahead)
	covered = covered && grew
	follows := grew && growth.costs(last) || covered && unexplained.costs(last)
	// Codex may keep two totals by turns, and before 2026 began a new one at each resume.
	start, _ := total.Sub(last)
	followsAnother := !follows && known && (start.IsZero() || m.had(start))
	m.advance(total)
	m.ahead = Tokens{}

	var bill Bill
	if m.inTurn && !m.exact && (follows || followsAnother || responded) && !last.IsZero() {
		bill = Bill{Tokens: last, Total: &total}
	}
	skipped, ok := unexplained.Sub(bill.Tokens)
	if known && covered && ok && !followsAnother && !skipped.IsZero() {
		bill.Skipped = skipped
	}
	return bill, bill.Total != nil
}

func (m *Meter) had(total Tokens) bool {
	return !total.IsZero() && slices.Contains(m.earlier, markOf(total))
}

// advance makes total the baseline, and remembers the one before.
func (m *Meter) advance(total Tokens) {
	if before, known := m.Baseline(); known && before != total {
		m.earlier = append(m.earlier[max(len(m.earlier)-maxEarlier+1, 0):], markOf(before))
	}
	m.totals.SetBaseline(total)
	m.known = true
}

// costs reports whether t and u are the same in every bucket that is billed.
func (t Tokens) costs(u Tokens) bool {
	t.Total = u.Total
	return t == u
}
