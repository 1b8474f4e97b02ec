package storetest

import (
	"fmt"
	"slices"
	"time"

	"github.com/steno/steno/envelope"
	"github.com/steno/steno/store"
	"github.com/steno/steno/usage"
)

func checkLongHistory(p *probe) {
	envs := thread("a", 700)
	for batch := range slices.Chunk(envs, 300) {
		p.write(p.s, batch...)
	}
	for _, from := range []int{-1, 299, 300, 699, 700, 701} {
		want := envs[min(max(from, 0), len(envs)):]
		p.equal(fmt.Sprint("the history from seq ", from), p.lines(want), p.lines(p.history(p.s, "a", int64(from))))
	}
}

// An iterator holds nothing that another call needs, whether it runs or was left.
func checkIterators(p *probe) {
	envs := thread("a", 3)
	p.write(p.s, append(thread("b", 1), envs...)...)
	history, list := p.s.History(p.ctx, "a", 0), p.s.List(p.ctx, store.Query{})
	var nest func(depth int)
	nest = func(depth int) {
		for e, err := range history {
			p.must("History", err)
			p.equal("the first seq", int64(0), e.Seq)
			for _, err := range list {
				p.must("List", err)
				envs = thread("a", len(envs)+1)
				p.write(p.s, envs[len(envs)-1])
				if depth > 0 {
					nest(depth - 1)
				}
				break
			}
			break
		}
	}
	nest(10)
	nest(0)
	p.holds(p.s, envs...)
	for t, err := range list {
		p.must("List", err)
		p.must("Delete within List", p.s.Delete(p.ctx, t.ID))
	}
	p.equal("the threads", []string{}, p.list(p.s, store.Query{}))
}

func checkSummary(p *probe) {
	envs := []envelope.Envelope{
		{Kind: envelope.SessionStarted, Cwd: "/project", Model: "first", ParentThreadID: "parent", Details: []byte(`{"fork":true}`)},
		{Kind: envelope.TurnStarted, TurnID: "turn"},
		{Kind: envelope.UserMessage, Text: "Hello."},
		{Kind: envelope.TokenUsage, Model: "second", InputTokens: 1 << 53, CachedInputTokens: 3, OutputTokens: 2},
		{Kind: envelope.TokenUsage, InputTokens: 1, CacheWriteInputTokens: 1, OutputTokens: 4, ReasoningTokens: 2},
		{Kind: envelope.SessionTitle, Text: "Greeting"},
		{Kind: envelope.TurnEnded, TurnID: "turn", EndReason: envelope.Completed},
		{Kind: envelope.SessionEnded},
	}
	handles := []store.Store{p.s, p.open()}
	for i := range envs {
		envs[i].ThreadID = "a"
		envs[i].Seq = int64(i)
		envs[i].Time = epoch.Add(time.Duration(i) * 100)
		p.write(handles[i%2], envs[i])
		p.holds(handles[(i+1)%2], envs[:i+1]...)
	}
	got, err := collect(p.s.List(p.ctx, store.Query{}))
	p.must("List", err)
	p.equal("the threads", []store.Thread{{
		ID: "a", NextSeq: 8, ParentID: "parent", Fork: true, Title: "Greeting", Prompt: "Hello.", Cwd: "/project", Model: "second",
		Models: []string{"second"}, Agent: "codex", Project: "/project",
		Tokens:  usage.Tokens{Input: 1<<53 + 1, Cached: 3, CacheWrite: 1, Output: 6, Reasoning: 2, Total: 1<<53 + 7},
		Created: epoch, Updated: epoch.Add(700), TurnID: "turn", TurnTime: epoch.Add(100), TurnEnd: envelope.Completed, Ended: true,
	}}, got)
}

func checkList(p *probe) {
	for _, e := range []envelope.Envelope{
		{ThreadID: "b", Time: epoch, ParentThreadID: "a"},
		{ThreadID: "timeless"},
		{ThreadID: "future", Time: epoch.AddDate(7000, 0, 0)},
		{ThreadID: "ab", Time: epoch, ParentThreadID: "a"},
		{ThreadID: "past", Time: epoch.AddDate(-500, 0, 0)},
		{ThreadID: "ac", Time: epoch.Add(100), ParentThreadID: "ab"},
		{ThreadID: "a", Time: epoch.Add(-100)},
	} {
		p.write(p.s, e)
	}
	s, all := p.open(), []string{"future", "ac", "ab", "b", "a", "past", "timeless"}
	for _, c := range []struct {
		query store.Query
		want  []string
	}{
		{store.Query{}, all},
		{store.Query{Prefix: "a"}, []string{"ac", "ab", "a"}},
		{store.Query{Prefix: "A"}, nil},
		{store.Query{ParentID: "a"}, []string{"ab", "b"}},
		{store.Query{ParentID: "b"}, nil},
		{store.Query{Since: epoch.In(time.FixedZone("", 3600))}, all[:4]},
		{store.Query{Since: epoch.Add(1)}, all[:2]},
		{store.Query{Since: epoch.AddDate(100000, 0, 0)}, nil},
		{store.Query{After: &store.Thread{ID: "aa", Updated: epoch}}, all[2:]},
		{store.Query{Prefix: "a", ParentID: "a", Since: epoch, After: &store.Thread{ID: "ac", Updated: epoch.Add(100)}}, []string{"ab"}},
	} {
		p.equal(fmt.Sprintf("the threads for %+v", c.query), c.want, p.list(s, c.query))
	}
	for i, id := range all {
		t, err := s.Thread(p.ctx, id)
		p.must("Thread", err)
		p.equal("the threads after "+id, all[i+1:], p.list(s, store.Query{After: &store.Thread{ID: id, Updated: t.Updated}}))
	}
	p.write(p.s, say("past", 1, "Back again."))
	p.equal("the threads after a write", []string{"future", "past", "ac", "ab", "b", "a", "timeless"}, p.list(s, store.Query{}))
}

// Long runs of equal times straddle whatever pages a back end reads.
func checkLongList(p *probe) {
	var want []string
	var batch []envelope.Envelope
	for i := range 300 {
		want = append(want, fmt.Sprintf("t%03d", i))
		batch = append(batch, envelope.Envelope{ThreadID: want[i], Time: epoch.Add(-time.Duration(i/70) * time.Hour)})
	}
	slices.Reverse(batch)
	p.write(p.s, batch...)
	p.equal("the threads", want, p.list(p.s, store.Query{}))
	p.equal("the threads with a prefix", want[100:200], p.list(p.s, store.Query{Prefix: "t1"}))
}
