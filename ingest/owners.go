package ingest

import (
	"context"
	"fmt"
	"hash/crc32"
	"net/http"
	"sync"

	"github.com/steno/steno/access"
	"github.com/steno/steno/envelope"
	"github.com/steno/steno/store"
)

const (
	// shards keeps each set of bookmarks small, since a set is read whole.
	shards = 1024
	// maxKnown bounds the threads of a shard whose owner is kept in memory.
	maxKnown = 64
)

var errForeign = refuse(http.StatusForbidden, codeForbidden, "the thread on the server, or its parent, is not this token's")

// owners knows which token each thread came with. The store keeps that beside the
// transcript, which so stays as it was sent.
type owners struct {
	marks  store.Bookmarker
	shards [shards]struct {
		sync.Mutex
		known map[string]string
	}
}

// check returns nil if a thread is the token's, or is nobody's and not stored. If the batch
// begins the thread, it becomes the token's.
func (o *owners) check(ctx context.Context, name, threadID string, stored, begins bool) error {
	n := crc32.ChecksumIEEE([]byte(threadID)) % shards
	shard, set := &o.shards[n], fmt.Sprint("senders ", n)
	shard.Lock()
	defer shard.Unlock()
	if stored && shard.known[threadID] == name {
		return nil
	}
	marks, err := o.marks.Bookmarks(ctx, set)
	if err != nil {
		return err
	}
	switch owner := string(marks[threadID]); {
	case owner == name:
	case owner != "" || stored:
		return errForeign
	case !begins:
		return nil
	default:
		if err := o.marks.SetBookmarks(ctx, set, map[string][]byte{threadID: []byte(name)}); err != nil {
			return err
		}
	}
	if shard.known == nil || len(shard.known) >= maxKnown {
		shard.known = map[string]string{}
	}
	shard.known[threadID] = name
	return nil
}

// checkOwner is [owners.check] for a batch. It also keeps the thread from becoming a sub-agent of
// another token's, whose tree and bill it would join. A fork joins neither.
func (h *Handler) checkOwner(ctx context.Context, token access.Token, threadID string, batch []envelope.Envelope, stored, begins bool) error {
	for i := range batch {
		e := &batch[i]
		if e.ParentThreadID == "" || e.Kind == envelope.SessionStarted && e.Detail().Fork {
			continue
		}
		_, err := h.store.Thread(ctx, e.ParentThreadID)
		if err := h.owners.check(ctx, token.Name, e.ParentThreadID, err == nil, false); err != nil {
			return err
		}
	}
	return h.owners.check(ctx, token.Name, threadID, stored, begins)
}
