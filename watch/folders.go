package watch

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/fsnotify/fsnotify"

	"github.com/steno/steno/agent"
)

// folders asks the system for the events of the agents' folders, within a limit. A folder
// without a watch is left to the sweeps.
type folders struct {
	roots  []root
	limit  int
	report func(error)

	system  *fsnotify.Watcher // nil if the system gives none
	events  <-chan fsnotify.Event
	errors  <-chan error
	watched map[string]bool
}

// A root is one of an agent's own folders.
type root struct {
	path   string
	agent  *agent.Agent
	exists bool
}

func newFolders(agents agent.Table, limit int, report func(error)) *folders {
	f := &folders{limit: limit, report: report, watched: map[string]bool{}}
	for i := range agents {
		if agents[i].Files == nil {
			continue
		}
		paths, _ := agents[i].Files.Folders() // a sweep reports the error
		for _, path := range paths {
			f.roots = append(f.roots, root{path: path, agent: &agents[i]})
		}
	}
	system, err := fsnotify.NewWatcher()
	if err != nil {
		report(fmt.Errorf("files are read only at each sweep, since the system gives no events: %w", err))
		return f
	}
	f.system = system
	f.events = system.Events
	f.errors = system.Errors
	return f
}

func (f *folders) close() {
	if f.system != nil {
		_ = f.system.Close() // it only lets go of watches
	}
}

// agentOf returns the agent under whose folder path lies, or nil.
func (f *folders) agentOf(path string) *agent.Agent {
	for _, r := range f.roots {
		if strings.HasPrefix(path, r.path+string(filepath.Separator)) {
			return r.agent
		}
	}
	return nil
}

// appeared reports whether a root exists that did not at the last rewatch.
func (f *folders) appeared() bool {
	return slices.ContainsFunc(f.roots, func(r root) bool { return !r.exists && isFolder(r.path) })
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// rewatch watches the folders that changed last, with all above them. It leaves a
// quarter of the limit for those that come into use before the next sweep.
func (f *folders) rewatch() {
	newest := map[string]time.Time{}
	for i := range f.roots {
		r := &f.roots[i]
		r.exists = isFolder(r.path)
		if r.exists {
			scan(r.path, newest, 0)
		}
	}
	var paths []string
	for path := range newest {
		paths = append(paths, path)
	}
	slices.SortFunc(paths, func(a, b string) int {
		if order := newest[b].Compare(newest[a]); order != 0 {
			return order
		}
		return len(a) - len(b)
	})
	wanted := map[string]bool{}
	for _, path := range paths[:min(len(paths), f.limit-f.limit/4)] {
		wanted[path] = true
	}
	for path := range f.watched {
		if !wanted[path] {
			_ = f.system.Remove(path) // it may be gone already
		}
	}
	clear(f.watched) // a folder may have been replaced, and adding a watch again is harmless
	for path := range wanted {
		f.watch(path)
	}
}

// scan notes when each folder from path down, or any under it, last gained or lost a name.
func scan(path string, newest map[string]time.Time, depth int) time.Time {
	const deepest = 8 // so that a ring of links ends
	info, err := os.Stat(path)
	if err != nil || !info.IsDir() || depth > deepest {
		return time.Time{}
	}
	latest := info.ModTime()
	entries, _ := os.ReadDir(path) // the agent's search reports the error
	for _, entry := range entries {
		if !entry.IsDir() && entry.Type()&fs.ModeSymlink == 0 {
			continue
		}
		if under := scan(filepath.Join(path, entry.Name()), newest, depth+1); under.After(latest) {
			latest = under
		}
	}
	newest[path] = latest
	return latest
}

// watchTree watches a new folder and those in it, and reports whether path is a folder.
func (f *folders) watchTree(path string) bool {
	if !isFolder(path) {
		return false
	}
	f.watch(path) // first, so that no folder is made in it unseen
	entries, _ := os.ReadDir(path)
	for _, entry := range entries {
		if entry.IsDir() {
			f.watchTree(filepath.Join(path, entry.Name()))
		}
	}
	return true
}

// watchFile watches the folder of a file that is in use, however old the folder is.
func (f *folders) watchFile(path string) {
	if f.agentOf(path) != nil {
		f.watch(filepath.Dir(path))
	}
}

func (f *folders) watch(path string) {
	if f.system == nil || f.watched[path] || len(f.watched) >= f.limit {
		return
	}
	if err := f.system.Add(path); err == nil {
		f.watched[path] = true
	} else if isFolder(path) {
		f.report(fmt.Errorf("some folders are read only at each sweep, since they cannot be watched: %w", err))
	}
}
