package forward

import (
	"bytes"
	"context"
	"encoding/json"
	"time"

	"github.com/steno/steno/store"
)

// saveEvery is how much a kill can make a follower send again.
const saveEvery = time.Second

// destinationsOwner has the last error and the stopped threads of each destination.
const destinationsOwner = "destinations"

// A bookmark is what a destination has of a thread.
type bookmark struct {
	Delivered int64  `json:"delivered"`
	State     []byte `json:"state,omitempty"`
}

func owner(destination string) string { return "forward " + destination }

func loadBookmarks(ctx context.Context, s store.Store, destination string) (map[string]bookmark, error) {
	marks := map[string]bookmark{}
	bookmarker, ok := s.(store.Bookmarker)
	if !ok {
		return marks, nil
	}
	stored, err := bookmarker.Bookmarks(ctx, owner(destination))
	for id, data := range stored {
		var mark bookmark
		if json.Unmarshal(data, &mark) == nil { // else the thread is offered again
			marks[id] = mark
		}
	}
	return marks, err
}

func (f *Follower) saveBookmarks() {
	ticker := time.NewTicker(saveEvery)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			_ = f.save(f.ctx) // what is not saved now is at the next tick
		case <-f.ctx.Done():
			return
		}
	}
}

func (f *Follower) save(ctx context.Context) error {
	bookmarker, ok := f.store.(store.Bookmarker)
	if !ok {
		return nil
	}
	f.mu.Lock()
	marks := map[string][]byte{}
	for id := range f.unsaved {
		marks[id] = nil
		if t := f.threads[id]; t.next > 0 {
			marks[id], _ = json.Marshal(t.bookmark) // numbers and bytes always encode
		}
	}
	clear(f.unsaved)
	trouble, _ := json.Marshal(f.trouble())
	f.mu.Unlock()

	if len(marks) > 0 {
		if err := bookmarker.SetBookmarks(ctx, owner(f.opts.Name), marks); err != nil {
			f.mu.Lock()
			defer f.mu.Unlock()
			for id := range marks {
				f.unsaved[id] = true
			}
			return err
		}
	}
	if bytes.Equal(trouble, f.savedTrouble) {
		return nil
	}
	err := bookmarker.SetBookmarks(ctx, destinationsOwner, map[string][]byte{owner(f.opts.Name): trouble})
	if err == nil {
		f.savedTrouble = trouble
	}
	return err
}
