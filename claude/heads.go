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
