package usage_test

import (
	"fmt"
	"math"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/steno/steno/internal/testkit/property"
	"github.com/steno/steno/usage"
)

func ExampleConverter() {
	var c usage.Converter
	fmt.Println(c.Delta(usage.Tokens{Input: 100}).Input)
	fmt.Println(c.Delta(usage.Tokens{Input: 250}).Input)
	fmt.Println(c.Delta(usage.Tokens{Input: 40}).Input, "after a reset")
	// Output:
	// 100
	// 150
	// 40 after a reset
}

func ExampleMeter() {
	var m usage.Meter
	m.SetBaseline(usage.Tokens{Input: 1000})
	m.StartTurn()
	for range 2 { // Codex repeats its last report at an interrupt
		bill, ok := m.Update(usage.Tokens{Input: 1300}, usage.Tokens{Input: 300}, true)
		fmt.Println(bill.Tokens.Input, ok)
	}
	// Output:
	// 300 true
	// 0 false
}

func tokens(n int64) usage.Tokens {
	return usage.Tokens{Input: 10 * n, Cached: 4 * n, CacheWrite: 3 * n, Output: 2 * n, Reasoning: n, Total: 12 * n}
}

func TestConverter(t *testing.T) {
	var c usage.Converter
	oneLower := tokens(9)
	oneLower.CacheWrite = 0
	for _, step := range []struct {
		name        string
		before      func()
		total, want usage.Tokens
	}{
		{"the first counts whole", nil, tokens(2), tokens(2)},
		{"growth", nil, tokens(5), tokens(3)},
		{"a repeat", nil, tokens(5), tokens(0)},
		{"one lower bucket is a reset", nil, oneLower, oneLower},
		{"an exact baseline", func() { c.SetBaseline(tokens(20)) }, tokens(21), tokens(1)},
		{"baseline on next", c.BaselineOnNext, tokens(90), tokens(0)},
		{"and only the next", nil, tokens(91), tokens(1)},
		{"reset", c.Reset, tokens(100), tokens(100)},
	} {
		if step.before != nil {
			step.before()
		}
		if diff := cmp.Diff(step.want, c.Delta(step.total)); diff != "" {
			t.Errorf("%s: %s", step.name, diff)
		}
	}
}

func TestMeterAfterAJump(t *testing.T) {
	known := func(m *usage.Meter) { m.SetBaseline(tokens(5)) }
	for name, tc := range map[string]struct {
		start           func(*usage.Meter)
		total, last     int64
		responded       bool
		billed, skipped int64
	}{
		"exact growth needs no item":        {known, 7, 2, false, 2, 0},
		"a jump without a response":         {known, 9, 2, false, 0, 4},
		"a jump tells what was missed":      {known, 10, 2, true, 2, 3},
		"a rewound total":                   {known, 4, 2, true, 2, 0},
		"a repeat":                          {known, 5, 2, true, 0, 0},
		"an unannounced thread's first":     {func(*usage.Meter) {}, 2, 2, false, 2, 0},
		"a fork repeats its parent's first": {(*usage.Meter).BaselineOnNext, 2, 2, false, 0, 0},
		"a fork's own first":                {(*usage.Meter).BaselineOnNext, 9, 2, true, 2, 0},
	} {
		var m usage.Meter
		tc.start(&m)
		m.StartTurn()
		bill, _ := m.Update(tokens(tc.total), tokens(tc.last), tc.responded)
		if bill.Tokens != tokens(tc.billed) || bill.Skipped != tokens(tc.skipped) {
			t.Errorf("%s: got %+v", name, bill)
		}
	}
}

// The thread behaves as Codex does: it repeats, replays and rewinds its total,
// and sends a response's own bill in some turns.
func TestBillsAddUp(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		var m usage.Meter
		var total, last, spent, billed usage.Tokens
		count := func(bill usage.Bill, ok bool) {
			billed = billed.Add(bill.Tokens)
			if ok && bill.Total != nil && *bill.Total != total {
				t.Fatalf("a bill has the total %v, want %v", *bill.Total, total)
			}
		}
		maybe := func(label string) bool { return rapid.Bool().Draw(t, label) }
		m.SetBaseline(total)
		for range rapid.IntRange(1, 8).Draw(t, "turns") {
			total0, last0, raw := total, last, maybe("raw")
			m.StartTurn()
			for range rapid.IntRange(0, 4).Draw(t, "responses") {
				if maybe("repeat") {
					count(m.Update(total, last, false))
				}
				last = tokens(rapid.Int64Range(1, 3).Draw(t, "cost"))
				total, spent = total.Add(last), spent.Add(last)
				if raw {
					count(m.Response(last))
				}
				count(m.Update(total, last, true))
			}
			m.EndTurn()
			if maybe("revert") {
				total, last = total0, last0
				m.BaselineOnNext()
			}
			if maybe("replay") {
				count(m.Update(total, last, true))
			}
		}
		if billed != spent {
			t.Fatalf("billed %v, spent %v", billed, spent)
		}
	})
}

func TestASumStopsAtTheLargestCount(t *testing.T) {
	huge := usage.Tokens{Input: math.MaxInt64 - 1, Output: 1}
	if got, want := huge.Add(huge), (usage.Tokens{Input: math.MaxInt64, Output: 2}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
	if got := huge.Add(huge).Sum(); got != math.MaxInt64 {
		t.Errorf("the sum is %d", got)
	}
}
