package rollout

import (
	"cmp"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// A shelf finds the files that lie with one rollout, by the names that Codex gives
// them. It lists them only when a thread turns out to have more than one.
type shelf struct {
	near   string
	listed bool
	files  []shelved // oldest first
}

// A shelved file has a thread's id in its name and, if a revert began it, its own.
type shelved struct{ path, thread, own string }

var fileName = regexp.MustCompile(`^rollout-\d{4}-\d\d-\d\dT\d\d-\d\d-\d\d-([0-9a-f-]{36})(?:_([0-9a-f-]{36}))?\.jsonl(?:\.zst|\.gz)?$`)

func shelve(path string) (shelved, bool) {
	name := filepath.Base(path)
	if !strings.HasPrefix(name, "rollout-") {
		return shelved{}, false
	}
	m := fileName.FindStringSubmatch(name)
	if m == nil {
		return shelved{}, false
	}
	return shelved{path, m[1], m[2]}, true
}

func (s *shelf) list() []shelved {
	if s.listed {
		return s.files
	}
	s.listed = true
	folders, deep := s.folders()
	for _, folder := range folders {
		// What cannot be listed is not found, which the transcript then says.
		_ = fs.WalkDir(os.DirFS(folder), ".", func(name string, d fs.DirEntry, err error) error {
			if err == nil && d.IsDir() && !deep && name != "." {
				return fs.SkipDir
			}
			if f, ok := shelve(filepath.Join(folder, name)); ok {
				s.files = append(s.files, f)
			}
			return nil
		})
	}
	slices.SortFunc(s.files, func(a, b shelved) int {
		return cmp.Or(cmp.Compare(a.thread, b.thread), cmp.Compare(a.own, b.own), cmp.Compare(a.path, b.path))
	})
	s.files = slices.CompactFunc(s.files, func(a, b shelved) bool { return a.thread == b.thread && a.own == b.own })
	return s.files
}

// folders returns those of the Codex home that the file is in, or else its own.
func (s *shelf) folders() (_ []string, deep bool) {
	const levels = 4                             // sessions/2026/01/02
	dir, _ := filepath.Abs(filepath.Dir(s.near)) // without one, no home is found
	for range levels {
		name, home := filepath.Base(dir), filepath.Dir(dir)
		if name == "sessions" || name == "archived_sessions" {
			return []string{filepath.Join(home, "sessions"), filepath.Join(home, "archived_sessions")}, true
		}
		dir = home
	}
	return []string{filepath.Dir(s.near)}, false
}

// parts returns the files to read for the one at path, oldest first.
func (s *shelf) parts(path string) (paths []string) {
	last, named := shelve(path)
	if !named {
		return []string{path}
	}
	if asker := headerOf(path).reviewOf; asker != "" {
		for _, f := range s.list() {
			if f.thread == asker {
				paths = append(paths, f.path)
			}
		}
		if paths != nil {
			return paths
		}
	}
	if last.own != "" {
		for _, f := range s.list() {
			if f.thread == last.thread && f.own < last.own {
				paths = append(paths, f.path)
			}
		}
	}
	return append(paths, path)
}

// review returns the file of the thread that did a review, or "". That thread was
// made after the asker's turn, and before its own.
func (s *shelf) review(asker, turn, innerTurn string) string {
	for _, f := range s.list() {
		if order(turn, f.thread) < 0 && order(f.thread, innerTurn) < 0 && headerOf(f.path).reviewOf == asker {
			return f.path
		}
	}
	return ""
}
