package usage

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
}

// SetBaseline says where the thread's total stands: zero for a new thread, or
// what was last recorded for a resumed one.
func (m *Meter) SetBaseline(total Tokens) {
	m.totals.SetBaseline(total)
	m.known, m.ahead = true, Tokens{}
}

// BaselineOnNext says that the total stands somewhere unknown, as after a
// resume, a fork or a revert.
func (m *Meter) BaselineOnNext() {
	m.totals.Reset()
	m.known, m.inherited, m.ahead = false, true, Tokens{}
}

// Baseline returns the last total, and whether there is one.
func (m *Meter) Baseline() (Tokens, bool) {
	return m.totals.baseline, m.known
}

// StartTurn opens a turn. Totals bill only inside one.
func (m *Meter) StartTurn() {
	m.inTurn, m.exact = true, false
}

// EndTurn closes the turn.
func (m *Meter) EndTurn() {
	m.inTurn, m.exact = false, false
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

// Update takes a cumulative report (thread/tokenUsage/updated), whose total
// becomes the baseline. It bills last if the total grew by exactly that. If the
// total jumped in any other way, it bills last only if responded: the model has
// produced an item in this turn, and no text is still streaming.
func (m *Meter) Update(total, last Tokens, responded bool) (Bill, bool) {
	before, known := m.Baseline()
	growth, grew := total.Sub(before)
	grew = grew && (known || !m.inherited)
	repeated := grew && growth.IsZero()
	unexplained, covered := growth.Sub(m.ahead)

	ahead := m.ahead
	if m.SetBaseline(total); repeated && !last.IsZero() {
		m.ahead = ahead // a stale report says nothing of the bills since
	}
	if !grew || repeated {
		growth, unexplained, covered = Tokens{}, Tokens{}, false
	}

	var bill Bill
	fresh := growth.costs(last) || covered && unexplained.costs(last) || responded && !repeated
	if m.inTurn && !m.exact && fresh && !last.IsZero() {
		bill.Tokens, bill.Total = last, &total
	}
	if skipped, ok := unexplained.Sub(bill.Tokens); known && covered && ok && !skipped.IsZero() {
		bill.Skipped = skipped
	}
	return bill, bill.Total != nil
}

// costs reports whether t and u are the same in every bucket that is billed.
func (t Tokens) costs(u Tokens) bool {
	t.Total = u.Total
	return t == u
}
