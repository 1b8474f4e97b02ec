package claude

import (
	"context"
	"maps"
	"slices"

	"github.com/steno/steno"
	"github.com/steno/steno/internal/keys"
)

// A streamAccount bills what only a stream's results show: the output of sub-agents, compactions
// and side calls. It uses the keys that the session's files give the same tokens, and bills
// nothing that it cannot tell apart, so an import can add the rest and doubles nothing.
type streamAccount struct {
	// spent is what the results have counted since the last reckoning, and totals their latest total.
	spent, totals byModel
	// spawned and compaction are the sub-agents and the compaction since then.
	spawned    []*thread
	compaction string
	// side is what the process's side calls have cost by the result of lastResponse.
	side         byModel
	lastResponse string
	// sawSideCalls says that the process has surely made one.
	sawSideCalls bool
	// suggests says that a side call follows each result, and asked that one has followed the
	// latest. Only the files count those after the last.
	suggests, asked bool
}

// takeStoredCounts gives each uncounted response the count that a reader of the files has
// stored for it. Its output would otherwise be billed again with the last response's.
func (h *streamSession) takeStoredCounts(ctx context.Context, rec *steno.Recorder) error {
	for _, t := range h.sortedThreads() {
		if !slices.ContainsFunc(h.uncounted, func(r *response) bool { return r.thread == t }) {
			continue
		}
		for e, err := range rec.History(ctx, t.threadID(t.AgentID), 0) {
			if err != nil {
				return err
			}
			i := slices.IndexFunc(h.uncounted, func(r *response) bool { return r.thread == t && r.key() == e.Key })
			if i >= 0 {
				h.uncounted[i].Tokens = tokensOf(&e)
				h.uncounted[i].uncounted = false
			}
		}
	}
	return nil
}

// account takes a result, and reckons once no sub-agent is running.
func (h *streamSession) account(result line) {
	if index := result["result_index"]; index.Exists() && index.Int() == 0 && h.totals != nil {
		h.billSide() // of the process before, in a capture of several
		h.suggests = false
	}
	since := result["model_usage_since_last_result"]
	h.Account.Incomplete = h.Account.Incomplete || !since.Exists()
	h.spent.addAll(1, readModelUsage(since))
	h.totals = readModelUsage(result["modelUsage"])
	h.lastResponse = h.Account.Response
	h.asked = false
	if slices.ContainsFunc(h.spawned, func(t *thread) bool { return t.Turn != nil }) {
		return
	}
	rest := h.spent
	rest.addAll(-1, h.Account.Billed)
	for _, t := range h.spawned {
		if !slices.ContainsFunc(h.uncounted, func(r *response) bool { return r.thread == t }) {
			h.noteUncounted(t)
		}
	}
	for _, r := range h.uncounted {
		if !r.uncounted {
			rest.add(r.Model, tokens{}.plus(-1, r.Tokens))
		}
	}
	h.uncounted = slices.DeleteFunc(h.uncounted, func(r *response) bool { return !r.uncounted })
	h.billUncounted(rest)
	h.giveUpUncounted()
	maps.DeleteFunc(rest, func(_ string, t tokens) bool { return t.input() == 0 && !t.negative() })
	if rest.negative() {
		h.Account.Incomplete = true
	}
	if h.compaction != "" {
		h.billCompaction(rest)
	} else {
		h.side.addAll(1, rest)
	}
	h.spent = nil
	h.spawned = nil
	h.compaction = ""
	h.Account.Billed = nil
	h.Account.Cut = false
	h.sawSideCalls = h.sawSideCalls || h.Account.SideCalls
	h.Account.SideCalls = false
}

// billUncounted bills the responses of each model that one thread alone has used, and takes
// them out of rest. The last gets the output of all, as the stream has only the sum.
func (h *streamSession) billUncounted(rest byModel) {
	for _, model := range slices.Sorted(maps.Keys(rest)) {
		others := func(r *response) bool { return r.Model != model }
		responses := slices.DeleteFunc(slices.Clone(h.uncounted), others)
		if len(responses) == 0 {
			continue
		}
		last := responses[len(responses)-1]
		left := rest[model]
		alone := true
		for _, r := range responses {
			left = left.plus(-1, r.Tokens)
			alone = alone && r.thread == last.thread
		}
		if !alone || left.negative() || left.input() > 0 || h.Account.Cut {
			continue
		}
		last.Tokens = last.Tokens.plus(1, left)
		for _, r := range responses {
			r.thread.bill(r, r.key())
		}
		h.uncounted = slices.DeleteFunc(h.uncounted, func(r *response) bool { return !others(r) })
		delete(rest, model)
	}
}

func (h *streamSession) giveUpUncounted() {
	for _, r := range h.uncounted {
		h.noteUncounted(r.thread)
	}
	h.uncounted = nil
}

func (h *streamSession) noteUncounted(t *thread) {
	h.Account.Incomplete = true
	t.noteUnreported("", "stream", "", "Claude Code's stream does not say what some of this thread's responses cost. An import of its files bills them.")
}

// billCompaction bills rest as the compaction's. The bill has no response id, so the ledger
// knows it in the session's files by its tokens.
func (h *streamSession) billCompaction(rest byModel) {
	t := h.main()
	if len(rest) != 1 || h.Account.SideCalls || h.Account.Cut || h.Account.Incomplete {
		h.noteUncounted(t)
		return
	}
	for model, spent := range rest {
		t.bill(&response{Model: model, Tokens: spent}, keys.Response("", h.compaction))
	}
}

// closeAccount bills the side calls at the process's end, as its file does.
func (h *streamSession) closeAccount() {
	h.Account.SideCalls = h.Account.SideCalls || h.sawSideCalls
	if t := h.Threads[""]; t != nil && (h.Account.Incomplete || h.Account.Killed) {
		t.noteSideCalls(h.Account)
	}
	h.billSide()
}

func (h *streamSession) billSide() {
	switch {
	case h.suggests || h.asked:
		h.noteUncounted(h.main())
	case len(h.side) > 0 && !h.Account.Incomplete:
		billed := maps.Clone(h.Account.Billed)
		h.main().billSideCalls(h.side, h.totals, h.lastResponse)
		h.Account.Billed = billed // they are no part of the next reckoning
	}
	h.side = nil
}
