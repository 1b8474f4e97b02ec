package claude

import (
	"cmp"
	"hash/crc32"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/steno/steno/envelope"
	"github.com/steno/steno/internal/keys"
)

// ignoredLines are Claude Code's own bookkeeping, besides those that begin with "api-request".
var ignoredLines = map[string]bool{
	"queue-operation": true, "last-prompt": true, "atis-latch": true, "tools-used": true, "call-started": true,
	"mode": true, "permission-mode": true, "agent-name": true, "file-history-snapshot": true,
	"summary": true, "progress": true, "fork-context-ref": true,
}

func (r *reader) take(l line) {
	if r.Session == nil {
		r.takePreamble(l)
		return
	}
	switch kind := l.str("type"); kind {
	case "user", "assistant", "system", "attachment":
		if payer := l.str("requestSessionId"); payer == "" || payer == r.Session.ID {
			r.Session.advance(l)
			r.returnTo(l.str("requestRef"))
			t := r.threadOf(l)
			t.Account.SideCalls = t.Account.SideCalls || t.causesSideCall(l)
			t.add(l)
		}
	case "cost-state":
		r.takeTotal(l)
	case "api-request":
		r.takeRequest(l)
	case "ai-title":
		r.takeTitle(l.str("aiTitle"), false)
	case "custom-title":
		r.takeTitle(l.str("customTitle"), true)
	default:
		if r.OnDrift != nil && !ignoredLines[kind] && !strings.HasPrefix(kind, "api-request") {
			r.OnDrift(kind)
		}
	}
}

// threadOf returns a line's thread, which it starts if need be.
func (r *reader) threadOf(l line) *thread {
	agentID := ""
	if l.is("isSidechain") {
		agentID = cmp.Or(l.str("agentId"), r.inlineAgent(l))
	}
	if t := r.Session.Threads[agentID]; t != nil {
		return t
	}
	from := origin{cwd: l.str("cwd"), mode: l.str("permissionMode"), branch: l.str("gitBranch"), fork: r.fork, forkOf: r.ForkOf}
	if agentID != "" && r.Stream == nil {
		meta, _ := readSmall(strings.TrimSuffix(r.Path, ".jsonl")+".meta.json", 1<<20) // older versions have none
		from.role = gjson.Get(meta, "agentType").Str
	}
	return r.Session.start(agentID, from)
}

// inlineAgent names the sub-agent of a line that version 1 has written into the session's own
// file, by the first line of its chain.
func (r *reader) inlineAgent(l line) string {
	parent := l.str("parentUuid")
	if parent == "" || r.InlineAgent == "" {
		r.InlineAgent = l.str("uuid")
	}
	for agentID, t := range r.Session.Threads {
		if agentID != "" && parent != "" && t.Turn != nil && t.Turn.Leaf == parent {
			r.InlineAgent = agentID
		}
	}
	return r.InlineAgent
}

// takeTitle adds a title that has changed. Claude Code repeats its own after the user's.
func (r *reader) takeTitle(title string, custom bool) {
	t := r.Session.Threads[""]
	sum := crc32.ChecksumIEEE([]byte(title))
	if t == nil || title == "" || sum == r.Title || r.CustomTitle && !custom {
		return
	}
	t.Account.SideCalls = t.Account.SideCalls || !custom
	t.emit("", envelope.SessionTitle, keys.Nth(string(envelope.SessionTitle), r.Titles)).Text = title
	r.Title = sum
	r.Titles++
	r.CustomTitle = custom
}
