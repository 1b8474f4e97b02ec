package claude

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// A fork's file begins with a copy of its parent's history, which the parent has paid for.
// Newer versions mark the copies. For older ones, a line belongs to the oldest file that has it.

// A preamble is what a reader knows before the first turn that is the file's own.
type preamble struct {
	// early are the titles and commands that wait for the session's start.
	early []line
	// queued is when the first prompt was queued, which a headless process writes first.
	queued time.Time
	// forkedAgent says that the file is of a sub-agent that repeats the response which spawned it.
	forkedAgent bool
	// fork says that lines were copied, and copied is the time of the last.
	fork   bool
	copied time.Time
	// compaction is the uuid of the one that the file begins with.
	compaction string
	// copies has the session that each line of the older files is from; nil until they are read.
	copies map[string]string
}

func (r *reader) takePreamble(l line) {
	kind := l.str("type")
	switch {
	case kind == "queue-operation":
		r.queued = cmp.Or(r.queued, l.time())
	case kind == "fork-context-ref":
		r.forkedAgent = true
	case l.str("subtype") == "compact_boundary" && !l.is("isSidechain") && !r.fork:
		// Only a fork begins with a compaction, which may be all that it has copied.
		r.fork = true
		r.copied = l.time()
		r.compaction = l.str("uuid")
	case !l.opensTurn():
		if strings.HasSuffix(kind, "-title") || !r.fork && (kind == "user" || kind == "system") {
			r.early = append(r.early, l)
		}
	case r.isCopy(l):
		r.fork = true
		r.copied = l.time()
		r.ForkOf = cmp.Or(l.str("requestSessionId"), r.copies[l.str("uuid")], r.ForkOf)
		r.early = slices.DeleteFunc(r.early, func(early line) bool { return early.str("uuid") != "" })
	case l.str("sessionId") != "":
		r.begin(l)
	}
}

// begin starts the session with the first turn that is the file's own.
func (r *reader) begin(first line) {
	if r.compaction != "" && r.ForkOf == "" {
		r.ForkOf = r.olderLines(first)[r.compaction]
	}
	r.Session = newSession(first.str("sessionId"))
	r.Session.files = r
	r.Session.advance(first)
	if r.fork {
		r.Forked = forkTimes{Copied: r.copied, Began: r.Session.Now}
	}
	// Only a terminal, which asks the model for each prompt's topic, queues no first prompt.
	r.Session.Account.SideCalls = r.queued.IsZero() && !first.ofVersion1()
	r.threadOf(first)
	if r.Damaged {
		r.Session.noteBadLine("opening")
	}
	for _, l := range append(r.early, first) {
		r.take(l)
	}
	r.early = nil
	r.copies = nil
}

// isCopy judges a line that opens a turn.
func (r *reader) isCopy(l line) bool {
	switch {
	case r.forkedAgent:
		return l.str("type") == "assistant"
	case l.str("requestSessionId") != "":
		return l.str("requestSessionId") != l.str("sessionId")
	case l.str("turnPromptId") != "" && !l.is("isSidechain"):
		return l.str("promptId") != l.str("turnPromptId")
	case l.str("madeBy") != "": // a version that marks its copies
		return false
	}
	if r.copies == nil {
		r.copies = r.olderLines(l)
	}
	predates := !l.time().IsZero() && l.time().Before(r.queued)
	return predates || r.copies[l.str("uuid")] != "" || r.copies[l["message"].Get("id").Str] != ""
}

// olderLines returns the session of each uuid and response in the files that this one may have copied.
func (r *reader) olderLines(first line) map[string]string {
	var older []string
	session := filepath.Dir(filepath.Dir(r.Path)) + ".jsonl" // if the file is a sub-agent's
	switch {
	case r.Stream != nil:
	case first.str("agentId") == "":
		older = r.files.heads.olderRelatives(r.Path)
	case r.mayReplay(session, first):
		older = []string{session}
	}
	sessions := map[string]string{}
	for _, path := range older {
		id := strings.TrimSuffix(filepath.Base(path), ".jsonl")
		for l := range linesOf(path) {
			if l.is("isSidechain") { // it is the sub-agent's own in either file
				continue
			}
			for _, name := range []string{l.str("uuid"), l["message"].Get("id").Str} {
				if name != "" && sessions[name] == "" {
					sessions[strings.Clone(name)] = id
				}
			}
		}
	}
	return sessions
}

// mayReplay reports whether a sub-agent's file may begin with lines of its session's, as those
// for /btw and for compaction do. Any other begins with a prompt of its own.
func (r *reader) mayReplay(session string, first line) bool {
	own := readHead(r.Path)
	agentID := first.str("agentId")
	return strings.HasPrefix(agentID, "aside_question") || strings.HasPrefix(agentID, "acompact") ||
		first.str("type") == "assistant" || own.compacted || own.root == readHead(session).root
}
