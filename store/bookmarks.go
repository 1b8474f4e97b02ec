package store

import "context"

// A Bookmarker is a store that keeps how far its readers and writers have come: the place
// reached in an imported file, or what a destination has of a thread. Bookmarks are as
// durable as envelopes, each is set whole or not at all, and no rebuild or deletion touches them.
type Bookmarker interface {
	// Bookmarks returns those of one owner, by name.
	Bookmarks(ctx context.Context, owner string) (map[string][]byte, error)
	// SetBookmarks sets some of an owner's, and deletes those that are nil.
	SetBookmarks(ctx context.Context, owner string, marks map[string][]byte) error
}
