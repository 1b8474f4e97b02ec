package watch

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"slices"
	"syscall"
	"time"

	"github.com/steno/steno/agent"
	"github.com/steno/steno/store"
)

// A Status says how far this machine's session files are in a store.
type Status struct {
	// WatcherPID is the process of a [Run] that is alive, or 0.
	WatcherPID int           `json:"watcher_pid,omitempty"`
	Agents     []AgentStatus `json:"agents"`
	// Problems are those of files and folders that could not be read in full.
	Problems []string `json:"problems"`
}

// An AgentStatus is one agent's part of a [Status].
type AgentStatus struct {
	Name    string   `json:"name"`
	Folders []string `json:"folders"`
	// Files counts those that have been read, and Latest is when the newest was written.
	Files  int       `json:"files"`
	Latest time.Time `json:"latest,omitzero"`
}

// A presence is the bookmark by which a watcher says that it is alive.
type presence struct {
	PID      int       `json:"pid"`
	Until    time.Time `json:"until"`
	Problems []string  `json:"problems,omitempty"`
}

const presenceSet, presenceName = "watch", "presence"

// arrive vouches for the watcher until after its next sweep.
func (w *watcher) arrive(ctx context.Context) error {
	p := presence{PID: os.Getpid(), Until: time.Now().Add(2 * w.opts.Sweep)}
	for _, err := range w.problems {
		p.Problems = append(p.Problems, err.Error())
	}
	data, _ := json.Marshal(p) // the present always encodes
	return w.sink.setBookmarks(ctx, owner(presenceSet), map[string][]byte{presenceName: data})
}

func (w *watcher) leave(ctx context.Context) error {
	return w.sink.setBookmarks(ctx, owner(presenceSet), map[string][]byte{presenceName: nil})
}

// alive reports whether a process of this machine has not ended, as a watcher that was killed has.
func alive(pid int) bool {
	process, err := os.FindProcess(pid)
	if err != nil {
		return false
	}
	defer process.Release() //nolint:errcheck // it only frees a handle
	return !errors.Is(process.Signal(syscall.Signal(0)), os.ErrProcessDone)
}

// ReadStatus reads the status from the store's bookmarks. It opens no session file.
func ReadStatus(ctx context.Context, s store.Store, agents agent.Table) (*Status, error) {
	marks, err := loadBookmarks(ctx, s)
	if err != nil {
		return nil, err
	}
	status := &Status{Problems: []string{}}
	for _, a := range agents {
		if a.Files == nil {
			continue
		}
		own := AgentStatus{Name: a.Name}
		own.Folders, _ = a.Files.Folders() // a watcher reports the error
		for path, mark := range marks {
			if mark.Agent != a.Name {
				continue
			}
			own.Files++
			if mark.Modified.After(own.Latest) {
				own.Latest = mark.Modified
			}
			if _, err := os.Stat(path); mark.Problem != "" && err == nil {
				status.Problems = append(status.Problems, mark.Problem)
			}
		}
		status.Agents = append(status.Agents, own)
	}
	if bookmarker, ok := s.(store.Bookmarker); ok {
		stored, err := bookmarker.Bookmarks(ctx, owner(presenceSet))
		if err != nil {
			return nil, err
		}
		var p presence
		if json.Unmarshal(stored[presenceName], &p) == nil && time.Now().Before(p.Until) && alive(p.PID) {
			status.WatcherPID = p.PID
			status.Problems = append(status.Problems, p.Problems...)
		}
	}
	slices.Sort(status.Problems)
	return status, nil
}
