package forward

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"strconv"
	"time"

	"github.com/steno/steno/envelope"
	"github.com/steno/steno/store"
)

// saveEvery is how much a kill can make a follower send again.
const saveEvery = time.Second

// destinationsOwner has the last error and the stopped threads of each destination.
const destinationsOwner = "destinations"

// A bookmark is what a destination has of a thread. It outlasts the thread's removal, after
// which the store may give the same seqs to other envelopes.
type bookmark struct {
	Delivered int64 `json:"delivered"`
	// Sample is the last envelope that was read for a delivery.
	Sample sample `json:"sample,omitzero"`
	// Updated is the thread's time at the delivery.
	Updated time.Time `json:"updated,omitzero"`
	// Held and State are those of [Transfer].
	Held  int64  `json:"held,omitempty"`
	State []byte `json:"state,omitempty"`
}

// contradicts reports whether t is not the transcript that was delivered, nor a longer one.
func (b *bookmark) contradicts(t *store.Thread) bool {
	return b.Delivered > t.NextSeq || b.Delivered == t.NextSeq && !b.Updated.Equal(t.Updated)
}

// A sample tells one recording of a thread from another, however either is redacted.
type sample struct {
	Seq      int64  `json:"seq"`
	Checksum uint32 `json:"checksum"`
}

func sampleOf(e *envelope.Envelope) sample {
	return sample{e.Seq, crc32.ChecksumIEEE(strconv.AppendInt([]byte(e.Key), e.Time.UnixNano(), 10))}
}

// renumbered reports whether the store has other envelopes of t than those that were delivered.
func (f *Follower) renumbered(t store.Thread, mark *bookmark) bool {
	if mark.Delivered > t.NextSeq || mark.Delivered == 0 || mark.Sample == (sample{}) {
		return mark.Delivered > t.NextSeq
	}
	for e, err := range f.history(t, mark.Sample.Seq) {
		return err == nil && sampleOf(&e) != mark.Sample // the delivery meets the same error
	}
	return true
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
		marks[id], _ = json.Marshal(f.threads[id].bookmark) // a stored time always encodes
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

// Forget drops what s knows of the destination with that [FollowOptions.Name]. [ReadStatus]
// then leaves it out, and a later follower offers it every thread.
func Forget(ctx context.Context, s store.Store, name string) error {
	bookmarker, ok := s.(store.Bookmarker)
	if !ok {
		return nil
	}
	known, err := bookmarker.Bookmarks(ctx, destinationsOwner)
	if err != nil {
		return err
	}
	if known[owner(name)] == nil {
		return fmt.Errorf("the store has not been forwarded to %s", name)
	}
	marks, err := bookmarker.Bookmarks(ctx, owner(name))
	if err != nil {
		return err
	}
	for id := range marks {
		marks[id] = nil
	}
	if err := bookmarker.SetBookmarks(ctx, owner(name), marks); err != nil {
		return err
	}
	return bookmarker.SetBookmarks(ctx, destinationsOwner, map[string][]byte{owner(name): nil})
}
