package claude

import (
	"cmp"
	"iter"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/steno/steno/agent"
)

// Files is Claude Code's [agent.Files]. The zero value is ready.
//
// A session's file is read with what lies beside it: the bills of compactions, long tool
// output, and its sub-agents' files, without which its total cannot be told apart.
type Files struct {
	heads headCache
}

var _ agent.Files = (*Files)(nil)

// Folders returns the folder projects under $CLAUDE_CONFIG_DIR, by default ~/.claude.
func (*Files) Folders() ([]string, error) {
	projects, err := projectsFolder(os.Getenv)
	if err != nil {
		return nil, err
	}
	return []string{projects}, nil
}

const uuidPattern = `[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`

var (
	sessionName = regexp.MustCompile(`^` + uuidPattern + `\.jsonl$`)
	agentName   = regexp.MustCompile(`^agent-.+\.jsonl$`)
	jsonLines   = regexp.MustCompile(`^[^.].*\.jsonl(\.gz)?$`)
)

// Find yields the files under folder that are named as sessions or sub-agents are, and other
// JSON Lines files that begin as theirs do. It follows symbolic links.
func (f *Files) Find(folder string) iter.Seq2[string, error] {
	return func(yield func(string, error) bool) { f.walk(folder, nil, yield) }
}

// walk reports false once yield has. above are the folders that lead to this one.
func (f *Files) walk(folder string, above []os.FileInfo, yield func(string, error) bool) bool {
	info, err := os.Stat(folder)
	if err != nil {
		return yield(folder, err)
	}
	if slices.ContainsFunc(above, func(other os.FileInfo) bool { return os.SameFile(info, other) }) {
		return true
	}
	entries, err := os.ReadDir(folder)
	if err != nil && !yield(folder, err) {
		return false
	}
	for _, entry := range entries {
		path := filepath.Join(folder, entry.Name())
		mode := entry.Type()
		if mode&os.ModeSymlink != 0 {
			if target, err := os.Stat(path); err == nil {
				mode = target.Mode()
			}
		}
		more := true
		switch {
		case mode.IsDir() && entry.Name() != "tool-results":
			more = f.walk(path, append(above, info), yield)
		case mode.IsRegular() && f.isSession(path):
			more = yield(path, nil)
		}
		if !more {
			return false
		}
	}
	return true
}

func (f *Files) isSession(path string) bool {
	name := filepath.Base(path)
	if sessionName.MatchString(name) || agentName.MatchString(name) {
		return true
	}
	if !jsonLines.MatchString(name) {
		return false
	}
	for l := range linesOf(path) {
		return isSessionLine(l)
	}
	return false
}

// Recognizes reports whether line is one that a session's file can begin with. A compressed
// file is known by its name alone.
func (*Files) Recognizes(line []byte) bool {
	l, _ := parseLine(line)
	return isSessionLine(l)
}

func isSessionLine(l line) bool {
	return l.str("type") != "" && cmp.Or(l.str("sessionId"), l.str("parentSessionId"), l.str("leafUuid"), l.str("messageId")) != ""
}
