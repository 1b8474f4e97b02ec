package storetest

import (
	"errors"
	"fmt"

	"github.com/steno/steno"
	"github.com/steno/steno/envelope"
	"github.com/steno/steno/store"
)

// turn returns Codex's notifications for the nth turn of thread "a". Each costs 10 tokens.
func turn(n int) []string {
	return []string{
		fmt.Sprintf(`{"method":"turn/started","params":{"threadId":"a","turn":{"id":"t%d"}}}`, n),
		fmt.Sprintf(`{"method":"item/started","params":{"threadId":"a","turnId":"t%d","item":{"type":"commandExecution","id":"c","command":"ls"}}}`, n),
		fmt.Sprintf(`{"method":"item/completed","params":{"threadId":"a","turnId":"t%d","item":{"type":"commandExecution","id":"c","command":"ls","status":"completed","exitCode":0}}}`, n),
		fmt.Sprintf(`{"method":"thread/tokenUsage/updated","params":{"threadId":"a","turnId":"t%d","tokenUsage":{"total":{"inputTokens":%d},"last":{"inputTokens":10}}}}`, n, 10*n),
		fmt.Sprintf(`{"method":"turn/completed","params":{"threadId":"a","turn":{"id":"t%d","status":"completed"}}}`, n),
	}
}

// record runs a recorder over the given turns.
func (p *probe) record(s store.Store, turns ...int) error {
	rec := steno.New(s, &steno.Options{Emit: true})
	var err error
	for _, n := range turns {
		for _, line := range turn(n) {
			err = errors.Join(err, rec.Received(p.ctx, []byte(line)), rec.Flush(p.ctx))
		}
	}
	return errors.Join(err, rec.Close(p.ctx))
}

// recorded fails the test unless thread "a" has each of so many turns exactly once.
func (p *probe) recorded(turns int) {
	p.Helper()
	envs, got := p.history(p.s, "a", 0), map[envelope.Kind]int{}
	for i, e := range envs {
		p.equal("a seq", int64(i), e.Seq)
		got[e.Kind]++
	}
	delete(got, envelope.Usage) // a baseline or how full the context is, and no bill
	p.equal("the envelopes by kind", map[envelope.Kind]int{
		envelope.SessionStarted: 1, envelope.TurnStarted: turns, envelope.ToolCall: turns,
		envelope.ToolResult: turns, envelope.TokenUsage: turns, envelope.TurnEnded: turns,
	}, got)
	p.equal("the bill", int64(10*turns), summary(envs...).Tokens.Input)
	p.holds(p.s, envs...)
}

func checkRecorderRestart(p *probe) {
	p.must("recording", p.record(p.open(), 1))
	p.must("recording the next turn", p.record(p.open(), 2))
	p.recorded(2)
	p.must("recording it all again", p.record(p.open(), 1, 2, 3))
	p.recorded(3)
}

func checkRecorderCrash(p *probe) {
	p.must("recording", p.record(p.s, 1))
	crashed := p.history(p.s, "a", 0)[:3] // as far as the call
	p.must("Delete", p.s.Delete(p.ctx, "a"))
	if log, ok := p.s.(store.RemovalLog); ok {
		p.must("Restore", log.Restore(p.ctx, "a"))
	}
	p.write(p.s, crashed...)
	p.must("resuming", p.record(p.open(), 2))
	var closed []string
	for _, e := range p.history(p.s, "a", 0) {
		if e.Provisional() {
			closed = append(closed, fmt.Sprint(e.TurnID, " ", e.Kind))
		}
	}
	p.equal("what the resume closed", []string{"t1 tool_result", "t1 turn_ended"}, closed)
}

func checkTwoRecorders(p *probe) {
	p.must("recording at once", errors.Join(race([]store.Store{p.s, p.open()}, func(_ int, s store.Store) error {
		return p.record(s, 1, 2, 3, 4)
	})...))
	p.recorded(4)
}
