package forward

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/steno/steno/store"
)

// A Status says how far a destination is behind its store.
type Status struct {
	Name string `json:"name"`
	// Threads and Envelopes are the backlog, and Oldest is the time of its oldest envelope.
	Threads   int       `json:"threads"`
	Envelopes int64     `json:"envelopes"`
	Oldest    time.Time `json:"oldest,omitzero"`
	// LastError says why a delivery is held up, or is "".
	LastError string `json:"last_error,omitempty"`
	// Stopped has the error of each thread that is no longer forwarded.
	Stopped []string `json:"stopped,omitempty"`
}

// Status returns the follower's status. The error is the store's, which dates the backlog.
func (f *Follower) Status(ctx context.Context) (Status, error) {
	f.mu.Lock()
	status := f.trouble()
	unsent := map[string]int64{}
	for id, t := range f.threads {
		if t.behind() {
			unsent[id] = t.delivered()
			status.Envelopes += t.next - unsent[id]
		}
	}
	f.mu.Unlock()
	err := status.date(ctx, f.store, unsent)
	return status, err
}

// Progress returns when the destination last took something, or the follower started.
func (f *Follower) Progress() time.Time {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.progress
}

func (f *Follower) trouble() Status {
	status := Status{Name: f.opts.Name}
	if err := f.trials.outage(); err != nil {
		status.LastError = err.Error()
	}
	for _, err := range f.faults() {
		status.Stopped = append(status.Stopped, err.Error())
	}
	slices.Sort(status.Stopped)
	return status
}

func (f *Follower) faults() (all []error) {
	for _, t := range f.threads {
		if t.fault != nil {
			all = append(all, t.fault)
		}
	}
	return all
}

// date sets Threads and Oldest from the first unsent seq of each thread that is behind.
func (s *Status) date(ctx context.Context, from store.Store, unsent map[string]int64) error {
	s.Threads = len(unsent)
	for id, seq := range unsent {
		for e, err := range from.History(ctx, id, seq) {
			if err != nil && !errors.Is(err, store.ErrDamaged) {
				return err
			}
			if !e.Time.IsZero() && (s.Oldest.IsZero() || e.Time.Before(s.Oldest)) {
				s.Oldest = e.Time
			}
			break
		}
	}
	return nil
}

// ReadStatus returns the status of each destination that has followed s, as its follower
// last saved it, whether or not that still runs.
func ReadStatus(ctx context.Context, s store.Store) ([]Status, error) {
	bookmarker, ok := s.(store.Bookmarker)
	if !ok {
		return nil, nil
	}
	saved, err := bookmarker.Bookmarks(ctx, destinationsOwner)
	if err != nil {
		return nil, err
	}
	var all []Status
	for _, name := range slices.Sorted(maps.Keys(saved)) {
		var status Status
		if err := json.Unmarshal(saved[name], &status); err != nil {
			return nil, err
		}
		marks, err := loadBookmarks(ctx, s, status.Name)
		if err != nil {
			return nil, err
		}
		unsent := map[string]int64{}
		for t, err := range s.List(ctx, store.Query{}) {
			if err != nil && !errors.Is(err, store.ErrDamaged) {
				return nil, err
			}
			mark := marks[t.ID]
			if mark.contradicts(&t) {
				mark.Delivered = 0
			}
			if mark.Delivered < t.NextSeq {
				unsent[t.ID] = mark.Delivered
				status.Envelopes += t.NextSeq - mark.Delivered
			}
		}
		if err := status.date(ctx, s, unsent); err != nil {
			return nil, err
		}
		all = append(all, status)
	}
	return all, nil
}
