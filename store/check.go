package store

import "context"

// A Checker is a store that can check what it derives from the envelopes, and derive it again.
type Checker interface {
	// Check holds the summaries and the statements to the envelopes, and looks for the
	// damage that reading each thread cannot find. Its error for either wraps [ErrDamaged].
	Check(ctx context.Context) error
	// Rebuild makes the summaries anew, and drops the statements and the search index,
	// which return when they are needed. It goes on past a thread whose envelopes are damaged.
	Rebuild(ctx context.Context) error
}
