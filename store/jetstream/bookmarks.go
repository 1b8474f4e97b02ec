package jetstream

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/steno/steno/store"
)

// A bookmark is the only message of its subject. One without a Value was deleted.
type bookmark struct {
	Name  []byte `json:"name"` // a file's name need not be UTF-8
	Value []byte `json:"value"`
}

// Bookmarks implements [store.Bookmarker].
func (s *Store) Bookmarks(ctx context.Context, owner string) (map[string][]byte, error) {
	subject := s.subject("bookmarks", key(owner), "*")
	end, err := s.lastSequence(ctx, subject)
	if err != nil {
		return nil, err
	}
	marks := map[string][]byte{}
	for msg, err := range s.messages(ctx, span{subject: subject, until: end, bodies: true, small: true, latest: true}) {
		if err != nil {
			return nil, err
		}
		var b bookmark
		if err := json.Unmarshal(msg.Data, &b); err != nil {
			return nil, fmt.Errorf("%w: message %d holds no bookmark: %w", store.ErrDamaged, msg.Sequence, err)
		}
		if b.Value == nil {
			delete(marks, string(b.Name))
		} else {
			marks[string(b.Name)] = b.Value
		}
	}
	return marks, nil
}

// SetBookmarks implements [store.Bookmarker]. If it fails, some may be set.
func (s *Store) SetBookmarks(ctx context.Context, owner string, marks map[string][]byte) error {
	return atOnce(slices.Collect(maps.Keys(marks)), func(name string) error {
		body, err := json.Marshal(bookmark{Name: []byte(name), Value: marks[name]})
		if err != nil {
			return err
		}
		return s.set(ctx, s.subject("bookmarks", key(owner), key(name)), body)
	})
}
