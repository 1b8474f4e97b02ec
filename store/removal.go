package store

import (
	"context"

	"github.com/steno/steno"
)

// A RemovalLog is a store whose Delete leaves a mark, by which recorders keep the
// thread's past out.
type RemovalLog interface {
	steno.RemovalLog
	// Restore lifts a thread's mark, if it has one, so that a recorder may store its
	// past again. It brings nothing back itself.
	Restore(ctx context.Context, threadID string) error
}
