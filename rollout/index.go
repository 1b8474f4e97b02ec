package rollout

import (
	"cmp"
	"iter"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// An Index remembers the files and the thread names that [ReadFile] has found, so that
// reading all of a Codex home lists it once. It lists again when it is asked about a file
// that it lacks, or finds that one has gone. The zero value is ready, and it is safe for
// concurrent use.
type Index struct {
	mu    sync.Mutex
	lists map[string][]namedFile // by the first of the folders
	names map[string]*nameList   // by home
}

// between returns the rollouts that lie with the one at near, from first on and before
// end, in order of [byID].
func (x *Index) between(near string, first, end namedFile) []namedFile {
	folders, deep := foldersOf(near)
	x.mu.Lock()
	defer x.mu.Unlock()
	files, current := x.lists[folders[0]]
	if self, named := parseName(near); named {
		_, current = slices.BinarySearchFunc(files, self, byID)
	}
	gone := func(f namedFile) bool { return !isRegular(f.path) }
	if !current || slices.ContainsFunc(within(files, first, end), gone) {
		if x.lists == nil {
			x.lists = map[string][]namedFile{}
		}
		files = list(folders, deep)
		x.lists[folders[0]] = files
	}
	return within(files, first, end)
}

func within(files []namedFile, first, end namedFile) []namedFile {
	i, _ := slices.BinarySearchFunc(files, first, byID)
	n, _ := slices.BinarySearchFunc(files[i:], end, byID)
	return slices.Clip(files[i : i+n])
}

// A namedFile has a thread's id in its name and, if a revert began it, its own.
type namedFile struct{ path, thread, own string }

// byID orders threads by their age, and so the files of each.
func byID(a, b namedFile) int {
	return cmp.Or(cmp.Compare(a.thread, b.thread), cmp.Compare(a.own, b.own))
}

var fileName = regexp.MustCompile(`^rollout-\d{4}-\d\d-\d\dT\d\d-\d\d-\d\d-([0-9a-f-]{36})(?:_([0-9a-f-]{36}))?\.jsonl(?:\.zst|\.gz)?$`)

// parseName reports whether the file at path has the name that Codex gave it.
func parseName(path string) (namedFile, bool) {
	m := fileName.FindStringSubmatch(filepath.Base(path))
	if m == nil {
		return namedFile{path: path}, false
	}
	return namedFile{path, m[1], m[2]}, true
}

// foldersOf returns the folders of the Codex home that a file is in, or else its own.
func foldersOf(path string) (_ []string, deep bool) {
	const levels = 4                           // sessions/2026/01/02
	dir, _ := filepath.Abs(filepath.Dir(path)) // without one, no home is found
	for range levels {
		name := filepath.Base(dir)
		home := filepath.Dir(dir)
		if name == "sessions" || name == "archived_sessions" {
			return []string{filepath.Join(home, "sessions"), filepath.Join(home, "archived_sessions")}, true
		}
		dir = home
	}
	return []string{filepath.Dir(path)}, false
}

func list(folders []string, deep bool) (files []namedFile) {
	// What cannot be listed or opened is not found, which the transcript then says.
	for _, folder := range folders {
		for path, err := range filesIn(folder, deep) {
			if f, named := parseName(path); named && err == nil {
				files = append(files, f)
			}
		}
	}
	slices.SortFunc(files, func(a, b namedFile) int { return cmp.Or(byID(a, b), strings.Compare(a.path, b.path)) })
	return slices.CompactFunc(files, func(a, b namedFile) bool { return byID(a, b) == 0 })
}

// filesIn is [Find], which unless deep keeps out of the folders within.
func filesIn(folder string, deep bool) iter.Seq2[string, error] {
	if deep {
		return Find(folder)
	}
	return func(yield func(string, error) bool) {
		entries, _ := os.ReadDir(folder)
		for _, entry := range entries {
			if path := filepath.Join(folder, entry.Name()); isRegular(path) && !yield(path, nil) {
				return
			}
		}
	}
}

func isRegular(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}
