package claude

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"
)

// A fork's file begins with a copy of its parent's history, which the parent has paid for.
// Newer versions mark the copies. For older ones, a line belongs to the oldest file that has it.

// An opening is what a reader knows before the first turn that is the file's own.
type opening struct {
	// early are the titles and commands that wait for the session's start.
	early []line
	// queued is when the first prompt was queued, which a headless process writes first.
	queued time.Time
	// forkedAgent says that the file is of a sub-agent that repeats the response which spawned it.
	forkedAgent bool
	// fork says that lines were copied, and copied is the time of the last.
	fork   bool
	copied time.Time
	// copies has the session that each line of the older files is from; nil until they are read.
	copies map[string]string
}

func (r *reader) takeOpening(l line) {
	kind := l.str("type")
	switch {
	case kind == "queue-operation":
		r.queued = cmp.Or(r.queued, l.time())
	case kind == "fork-context-ref":
		r.forkedAgent = true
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
		r.Session = newSession(l.str("sessionId"))
		r.Session.files = r
		r.Session.advance(l)
		r.Session.Account.Inherits = r.fork
		r.Session.Account.Copied = r.copied
		r.Session.Account.Began = r.Session.Now
		r.threadOf(l)
		if r.Damaged {
			r.Session.noteBadLine("opening")
		}
		for _, l := range append(r.early, l) {
			r.take(l)
		}
		r.early = nil
		r.copies = nil
	}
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

// A head is how a session's file begins.
type head struct {
	path string
	// root is the uuid of its first line that has one, and compacted whether that is a
	// compaction's, as in the fork of a compacted session.
	root      string
	compacted bool
	// began is the first time in the file, and born when the file was made.
	began, born time.Time
}

func readHead(path string) head {
	h := head{path: path, born: birthTime(path)}
	for l := range linesOf(path) {
		h.began = cmp.Or(h.began, l.time())
		if l.str("uuid") != "" {
			h.root = strings.Clone(l.str("uuid"))
			h.compacted = l.str("subtype") == "compact_boundary" || l.is("isCompactSummary")
			break
		}
	}
	return h
}

// compare orders files by their age. It does not change as they grow.
func (h head) compare(other head) int {
	return cmp.Or(h.began.Compare(other.began), h.born.Compare(other.born), cmp.Compare(h.path, other.path))
}

// A headCache has the heads of the sessions in one folder, the latest that was asked about.
type headCache struct {
	mu       sync.Mutex
	folder   string
	modified time.Time
	heads    map[string]head
}

// olderRelatives returns the files beside path that it may have copied, oldest first.
func (c *headCache) olderRelatives(path string) (paths []string) {
	own := readHead(filepath.Clean(path))
	c.mu.Lock()
	defer c.mu.Unlock()
	c.load(filepath.Dir(own.path))
	var older []head
	for _, other := range c.heads {
		// A renamed copy of a session is that session again, and no fork of it.
		related := other.root == own.root || own.compacted
		if related && sessionName.MatchString(filepath.Base(own.path)) && other.compare(own) < 0 {
			older = append(older, other)
		}
	}
	slices.SortFunc(older, head.compare)
	for _, h := range older {
		paths = append(paths, h.path)
	}
	return paths
}

// load reads the heads of the folder's files that it does not have yet.
func (c *headCache) load(folder string) {
	info, err := os.Stat(folder)
	if err != nil || folder != c.folder {
		c.heads = map[string]head{}
	} else if info.ModTime().Equal(c.modified) {
		return
	}
	c.folder = folder
	c.modified = time.Time{}
	entries, err := os.ReadDir(folder)
	if err != nil {
		return
	}
	c.modified = info.ModTime()
	for _, entry := range entries {
		if !sessionName.MatchString(entry.Name()) || c.heads[entry.Name()].root != "" {
			continue
		}
		h := readHead(filepath.Join(folder, entry.Name()))
		c.heads[entry.Name()] = h
		if h.root == "" && time.Since(h.born) < time.Minute {
			c.modified = time.Time{} // its first lines are on their way
		}
	}
}
