package corpus

import (
	"bytes"
	"cmp"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/steno/steno/envelope"
	"github.com/steno/steno/internal/jsontext"
)

// Check fails the test for each of [Recording.Faults].
func (r Recording) Check(t testing.TB, envs []envelope.Envelope) {
	t.Helper()
	for _, fault := range r.Faults(t, envs) {
		t.Errorf("%s: %s", r.Name, fault)
	}
}

// Faults returns each way in which envs, the whole numbered transcript of the
// recording, breaks the contract or departs from the truth.
func (r Recording) Faults(t testing.TB, envs []envelope.Envelope) []string {
	t.Helper()
	truth, stream, client := r.Truth(t), r.Stream(t), r.Client(t)
	// Raw bills cover everything but an automatic approval's review.
	wholeBill := mentions(stream, `"rawResponse/completed"`) && !mentions(stream, `"item/autoApprovalReview/`)
	reverts := mentions(client, `"thread/rollback"`) || mentions(client, `"thread/revert"`)

	faults, threads := Faults(envs), summarize(envs)
	for _, happened := range truth.Threads {
		got := cmp.Or(threads[happened.ID], &summary{})
		delete(threads, happened.ID)
		want := happened.told(wholeBill)
		f := got.compare(want)
		f.require(want.tokens() >= happened.tokens() || got.unreported, "Codex leaves out a bill, and no note says so")
		if r.Real() {
			f = append(f, got.alarms(happened, truth.Scenario)...)
			f.require(got.reverted == reverts, "a turn is marked reverted: %t, want %t", got.reverted, reverts)
		}
		for _, fault := range f {
			faults = append(faults, "thread "+happened.ID+": "+fault)
		}
	}
	for _, id := range slices.Sorted(maps.Keys(threads)) {
		faults = append(faults, "thread "+id+" is not in the truth")
	}
	return faults
}

func mentions(traffic []byte, text string) bool { return bytes.Contains(traffic, []byte(text)) }

// A summary is one thread of a transcript, in the terms of a truth.
type summary struct {
	Thread
	results                                  []*envelope.Envelope
	gap, unreported, lost, reverted, untimed bool
}

func summarize(envs []envelope.Envelope) map[string]*summary {
	threads := map[string]*summary{}
	for i := range envs {
		e := &envs[i]
		if threads[e.ThreadID] == nil {
			threads[e.ThreadID] = &summary{Thread: Thread{Usage: map[string]Bill{}}}
		}
		if !e.Ephemeral {
			threads[e.ThreadID].add(e)
		}
	}
	return threads
}

func (s *summary) add(e *envelope.Envelope) {
	s.gap = s.gap || e.Note == envelope.NoteGap
	s.unreported = s.unreported || e.Note == envelope.NoteUsageUnreported
	s.lost = s.lost || e.EndReason == envelope.Lost
	say := func(list *[]string, texts ...string) {
		*list = append(*list, texts...)
		s.untimed = s.untimed || !e.Partial && e.Time.IsZero()
	}
	switch kind := e.Kind; {
	case kind == envelope.UserMessage:
		say(&s.User, e.Text)
	case e.Partial && (kind == envelope.AssistantText || kind == envelope.AssistantThinking):
		say(&s.Partial, e.Text)
	case kind == envelope.AssistantText:
		say(&s.Assistant, e.Text)
	case kind == envelope.AssistantThinking:
		say(&s.Thinking, e.Text, e.Detail().Summary)
	case kind == envelope.Plan && !e.Partial:
		s.Plans++
	case kind == envelope.ToolResult:
		s.results = append(s.results, e)
	case kind == envelope.TurnEnded && e.EndReason != envelope.Lost:
		s.Turns = append(s.Turns, e.EndReason)
	case kind == envelope.TurnReverted:
		s.reverted = true
	case kind == envelope.TokenUsage:
		model := cmp.Or(e.Model, "unknown")
		s.Usage[model] = s.Usage[model].plus(e)
	}
}

func (s *summary) compare(want Thread) (f findings) {
	f.require(slices.Equal(s.User, want.User), "user: got %.80q, want %.80q", s.User, want.User)
	f.require(slices.Equal(s.Assistant, want.Assistant), "assistant: got %.80q, want %.80q", s.Assistant, want.Assistant)
	f.require(slices.Equal(s.Partial, want.Partial), "partial: got %.80q, want %.80q", s.Partial, want.Partial)
	f.require(s.Plans == want.Plans, "plans: got %d, want %d", s.Plans, want.Plans)
	f.require(slices.Equal(s.Turns, want.Turns), "turns: got %q, want %q", s.Turns, want.Turns)
	f.require(maps.Equal(s.Usage, want.Usage), "usage: got %+v, want %+v", s.Usage, want.Usage)

	// The truth does not say how parts group into items: each must be there, and no more.
	parts, thought := slices.Concat(want.Thinking, want.ThinkingRaw), strings.Join(s.Thinking, "\n")
	missing := slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(thought, part) })
	f.require(!missing && printed(thought) == printed(strings.Join(parts, "")), "thinking: got %.80q, want %.80q", s.Thinking, parts)

	return append(f, matchTools(s.results, want.Tools)...)
}

func printed(text string) int { return len(text) - strings.Count(text, "\n") }

func matchTools(results []*envelope.Envelope, tools []Tool) (f findings) {
	results = slices.Clone(results)
	tools = slices.Clone(tools)
	// Calls without an id choose last, so that they cannot take another's result.
	slices.SortStableFunc(tools, func(a, b Tool) int { return min(len(b.ID), 1) - min(len(a.ID), 1) })
	for _, tool := range tools {
		i := slices.IndexFunc(results, tool.matches)
		f.require(i >= 0, "tools: no result for %q with ok %t and output %.80q", tool.ID, tool.OK, tool.OutputContains)
		if i >= 0 {
			results = slices.Delete(results, i, i+1)
		}
	}
	for _, e := range results {
		f.require(false, "tools: the result of %s is unexpected", e.ToolCallID)
	}
	return f
}

// matches takes the output as plain text, or inside a string of a JSON result.
func (tool Tool) matches(e *envelope.Envelope) bool {
	if tool.ID != "" && tool.ID != e.ToolCallID || tool.OK == e.ToolIsError {
		return false
	}
	quoted := jsontext.AppendQuote(nil, tool.OutputContains)
	return strings.Contains(e.ToolResult, tool.OutputContains) || strings.Contains(e.ToolResult, string(quoted[1:len(quoted)-1]))
}

// alarms judges what holds for real recordings alone: they are whole and timed.
func (s *summary) alarms(happened Thread, scenario string) (f findings) {
	killed := scenario == "killed" || strings.HasSuffix(scenario, "killed-first") || strings.HasSuffix(scenario, "killed-command")
	troubled := killed || happened.Derivable != nil || len(happened.Partial) > 0 || strings.HasSuffix(scenario, "usage-missing") ||
		slices.ContainsFunc(happened.Turns, func(end envelope.EndReason) bool { return end != envelope.Completed })
	f.require(!s.gap, "a gap is noted in a whole recording")
	f.require(s.lost == killed, "a turn is marked lost: %t, want %t", s.lost, killed)
	f.require(troubled || !s.unreported, "usage is noted as unreported in an ordinary thread")
	f.require(!s.untimed, "a completed message has no time")
	return f
}
