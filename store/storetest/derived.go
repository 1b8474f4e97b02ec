package storetest

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/steno/steno/envelope"
	"github.com/steno/steno/store"
	"github.com/steno/steno/usage"
)

// session returns a thread with bills of several models and tiers, unreported usage and a gap.
func session(id string, turns int, recovered bool) (envs []envelope.Envelope) {
	random := rand.New(rand.NewPCG(1, uint64(turns)))
	add := func(turn string, e envelope.Envelope) {
		e.ThreadID = id
		e.TurnID = turn
		e.Seq = int64(len(envs))
		e.Key = fmt.Sprint("key-", e.Seq)
		e.Time = epoch.Add(time.Duration(e.Seq) * (time.Hour + 123))
		e.Recovered = recovered
		envs = append(envs, e)
	}
	add("", envelope.Envelope{Kind: envelope.SessionStarted, Model: "first", Cwd: "/work"})
	for i := range turns {
		turn := fmt.Sprint("turn-", i)
		add(turn, envelope.Envelope{Kind: envelope.TurnStarted})
		add(turn, envelope.Envelope{Kind: envelope.UserMessage, ItemID: "prompt", Text: strings.Repeat("Private words. ", 1+random.IntN(3000))})
		bill := envelope.Envelope{Kind: envelope.TokenUsage, Model: fmt.Sprint("model-", random.IntN(3))}
		bill.SetTokens(usage.Tokens{Input: 900 + random.Int64N(1e6), Cached: 500, CacheWrite: 40, Output: 70, Reasoning: 6})
		bill.SetDetail(envelope.Detail{ServiceTier: []string{"", "flex"}[i%2], CacheWrite1h: int64(i % 3)})
		add(turn, bill)
		if i%4 == 1 {
			add(turn, envelope.Envelope{Kind: envelope.SystemNote, Note: envelope.NoteUsageUnreported})
		}
		if i == turns-2 {
			add(turn, envelope.Envelope{Kind: envelope.SystemNote, Note: envelope.NoteGap})
		}
		add(turn, envelope.Envelope{Kind: envelope.TurnEnded, EndReason: envelope.Completed})
	}
	return envs
}

// statement fails the test unless a thread's statement is that of its envelopes.
func (p *probe) statement(s store.Store, id string) store.Statement {
	p.Helper()
	t, err := s.Thread(p.ctx, id)
	p.must("Thread", err)
	want, err := store.ReadStatement(p.ctx, s, t)
	p.must("ReadStatement", err)
	for range 2 { // the second may be one that the first has kept
		got, err := collect(optional[store.Accountant](p, s).Statements(p.ctx, []store.Thread{t}))
		p.must("Statements", err)
		p.equal("the statement", []store.Statement{want}, got)
	}
	return want
}

func checkStatements(p *probe) {
	writers := []store.Store{p.s, p.s, p.s, p.s, p.open()}
	for _, recovered := range []bool{true, false} {
		for i, some := range slices.Collect(slices.Chunk(session("a", 12, recovered), 5)) {
			p.write(writers[i%len(writers)], some...)
			p.statement(p.s, "a")
		}
		if last := p.statement(p.s, "a"); last.Complete || len(last.Charges) != 12+3 {
			p.Fatalf("the statement is %+v", last)
		}
		p.must("Delete", p.s.Delete(p.ctx, "a"))
	}
}

// found returns the place of each hit, best first, with its matches in brackets.
func (p *probe) found(s store.Store, search store.Search) (got []string) {
	p.Helper()
	hits, err := optional[store.Searcher](p, s).Search(p.ctx, search)
	p.must("Search for "+search.Words, err)
	for _, hit := range hits {
		text := hit.Snippet
		for _, m := range slices.Backward(hit.Matches) {
			text = text[:m[0]] + "[" + text[m[0]:m[1]] + "]" + text[m[1]:]
		}
		got = append(got, fmt.Sprint(hit.ThreadID, hit.Seq, " ", text))
	}
	return got
}

func checkSearch(p *probe) {
	envs := thread("a", 7)
	envs[0].Text = "Why don't we fix the flaky\nmigration?"
	envs[1].Text = "修复数据库迁移的测试 at the Café 🚀"
	envs[2] = envelope.Envelope{ThreadID: "a", Seq: 2, Kind: envelope.ToolCall, ToolInputJSON: `{"command":"cd x\ncat pkg/foo_bar.go"}`}
	envs[3] = envelope.Envelope{ThreadID: "a", Seq: 3, Kind: envelope.ToolResult, ToolResult: "\x1b[31mFAIL\x1b[0m a:b is a flaky one"}
	envs[4].Text = strings.Repeat("é before ", 40) + "needle" + strings.Repeat(" after é", 40)
	envs[5].Text = "NOT this OR that"
	p.write(p.s, append(envs, say("b", 0, "Another migration"))...)
	for words, want := range map[string][]string{
		"flaky":               {"a0 Why don't we fix the [flaky] migration?", "a3 FAIL a:b is a [flaky] one"},
		"MIGRATION flaky":     {"a0 Why don't we fix the [flaky] [migration]?"},
		`"flaky migration"`:   {"a0 Why don't we fix the [flaky migration]?"},
		`“migration flaky”`:   nil,
		`"don’t we`:           {"a0 Why [don't we] fix the flaky migration?"},
		"cat foo_bar.go":      {"a2 cd x [cat] pkg/[foo_bar.go]"},
		"bar_foo.go":          nil,
		"fail a:b":            {"a3 [FAIL] [a:b] is a flaky one"},
		"迁移 cafe 🚀":           {"a1 修复数据库[迁移]的测试 at the [Café] [🚀]"},
		"移迁":                  nil,
		"NOT (this* OR ^that": {"a5 [NOT] [this] [OR] [that]"},
		"command":             nil,
	} {
		p.equal("the hits for "+words, want, p.found(p.s, store.Search{Words: words}))
	}
	long := p.found(p.s, store.Search{Words: "needle"})
	if len(long) != 1 || len(long[0]) > 250 || strings.Count(long[0], "…") != 2 || !strings.Contains(long[0], "before [needle] after") {
		p.Fatalf("the snippet of a long text: %q", long)
	}
	other := []string{"b0 Another [migration]"}
	p.equal("the hits under Allow", other, p.found(p.s, store.Search{Words: "migration", Limit: 1, Allow: func(t store.Thread) bool { return t.ID == "b" }}))
	p.equal("the hits of a query", other, p.found(p.s, store.Search{Words: "migration", Query: store.Query{Prefix: "b"}}))
	p.equal("the hits since a time", []string{}, p.found(p.s, store.Search{Words: "migration", Query: store.Query{Since: epoch.Add(time.Second)}}))
	p.equal("the hits within a limit", 1, len(p.found(p.s, store.Search{Words: "migration", Limit: 1})))
	if _, err := optional[store.Searcher](p, p.s).Search(p.ctx, store.Search{Words: ` "" *`}); !errors.Is(err, store.ErrNoWords) {
		p.Fatalf("a search for no words: %v", err)
	}
}

func checkSearchFollows(p *probe) {
	writer := p.open()
	finds := func(words string, want ...string) {
		p.Helper()
		got := p.found(p.s, store.Search{Words: words})
		slices.Sort(got)
		p.equal("the hits for "+words, want, got)
	}
	finds("old")
	p.write(writer, say("a", 0, "old"))
	finds("old", "a0 [old]")
	p.write(writer, say("a", 1, "old too"))
	finds("old", "a0 [old]", "a1 [old] too")
	p.must("Delete", writer.Delete(p.ctx, "a"))
	p.write(writer, say("a", 0, "new"), say("a", 1, "more"))
	finds("old")
	finds("new", "a0 [new]")
	_, err := optional[store.Pruner](p, writer).Rewrite(p.ctx, "a", store.Edit{Change: func(e *envelope.Envelope) { e.Text = "edited" }})
	p.must("Rewrite", err)
	finds("new")
	finds("edited", "a0 [edited]", "a1 [edited]")
}

func checkRewrite(p *probe) {
	pruner := optional[store.Pruner](p, p.open())
	envs := session("a", 40, false)
	last := len(envs) - 1
	for some := range slices.Chunk(envs[:last], 2) {
		p.write(p.s, some...)
	}
	before := p.statement(p.s, "a")
	rewrite := func(edit store.Edit, want int) {
		p.Helper()
		changed, err := pruner.Rewrite(p.ctx, "a", edit)
		p.must("Rewrite", errors.Join(err, pruner.Erase(p.ctx)))
		p.equal("the envelopes that changed", want, changed)
		for i := range envs[:last] {
			edit.Change(&envs[i])
		}
		p.holds(p.s, envs[:last]...)
	}

	_, err := pruner.Rewrite(p.ctx, "a", store.Edit{Change: func(e *envelope.Envelope) {
		e.Text = "Half done."
		if e.Seq == int64(last-1) {
			e.Key = "another"
		}
	}})
	if err == nil {
		p.Fatal("an edit could change a key")
	}
	p.holds(p.s, envs[:last]...)

	shout := store.Edit{Change: func(e *envelope.Envelope) { e.Text = strings.ToUpper(e.Text) }}
	read := 0
	for _, err := range p.s.History(p.ctx, "a", 0) {
		p.must("History during a Rewrite", err)
		if read == 0 {
			rewrite(shout, 40)
		}
		read++
	}
	p.equal("the envelopes read during a Rewrite", last, read)
	rewrite(shout, 0)
	log := optional[store.RemovalLog](p, p.s)
	marked := func() bool {
		at, err := log.Removed(p.ctx, "a")
		p.must("Removed", err)
		return !at.IsZero()
	}
	p.equal("the mark after an edit", false, marked())
	rewrite(store.KeepBills(), 40)
	p.equal("the mark after KeepBills", true, marked())
	p.equal("the charges", before.Charges, p.statement(p.s, "a").Charges)
	p.write(p.s, envs[last])
	p.holds(p.s, envs...)

	p.must("Discard", pruner.Discard(p.ctx, "a"))
	if _, err := pruner.Rewrite(p.ctx, "a", shout); !errors.Is(err, store.ErrNotFound) {
		p.Fatalf("Rewrite of a thread that is gone: %v", err)
	}
}

func checkRebuild(p *probe) {
	checker := optional[store.Checker](p, p.s)
	marks := optional[store.Bookmarker](p, p.s)
	envs := session("a", 3, true)
	p.write(p.s, envs...)
	p.must("SetBookmarks", marks.SetBookmarks(p.ctx, "owner", map[string][]byte{"name": {1}}))
	hits := p.found(p.s, store.Search{Words: "work"})
	p.must("Check, Rebuild and Check", errors.Join(checker.Check(p.ctx), checker.Rebuild(p.ctx), checker.Check(p.ctx)))
	p.holds(p.s, envs...)
	p.statement(p.s, "a")
	p.equal("the hits", hits, p.found(p.s, store.Search{Words: "work"}))
	kept, err := marks.Bookmarks(p.ctx, "owner")
	p.must("Bookmarks", err)
	p.equal("the bookmarks", map[string][]byte{"name": {1}}, kept)
}
