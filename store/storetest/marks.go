package storetest

import (
	"fmt"
	"time"

	"github.com/steno/steno/envelope"
	"github.com/steno/steno/store"
)

// optional returns s as an interface that a store may lack, or skips the test.
func optional[T any](p *probe, s store.Store) T {
	able, ok := s.(T)
	if !ok {
		p.Skipf("the store is no %T", new(T))
	}
	return able
}

func checkRemovalLog(p *probe) {
	log := optional[store.RemovalLog](p, p.open())
	marked := func(what, id string, want bool) {
		p.Helper()
		at, err := log.Removed(p.ctx, id)
		p.must("Removed", err)
		p.equal("the mark of "+what, want, !at.IsZero())
		if want && time.Since(at).Abs() > patience {
			p.Fatalf("%s was removed at %v", what, at)
		}
	}
	p.write(p.s, append(thread("a", 2), thread("b", 2)...)...)
	p.must("Restore of a thread with no mark", log.Restore(p.ctx, "a"))
	for range 2 {
		marked("a stored thread", "a", false)
		p.must("Delete", p.s.Delete(p.ctx, "a"))
		marked("a deleted thread", "a", true)
		for _, e := range thread("a", 2) {
			p.write(p.s, e)
			marked("a thread that was written since", "a", true)
		}
		p.must("Restore", log.Restore(p.ctx, "a"))
		p.holds(p.s, thread("a", 2)...)
	}
	marked("another thread", "b", false)
	marked("an unknown thread", "c", false)
}

func checkLeases(p *probe) {
	leaser := optional[store.Leaser](p, p.open())
	unrecorded := func(what string, want bool, envs ...envelope.Envelope) {
		p.Helper()
		got, err := store.Unrecorded(p.ctx, p.s, summary(envs...))
		p.must("Unrecorded", err)
		p.equal("whether nothing records "+what, want, got)
	}
	start := envelope.Envelope{ThreadID: "a", Kind: envelope.TurnStarted, TurnID: "t", Time: epoch}
	end := envelope.Envelope{ThreadID: "a", Seq: 1, Kind: envelope.TurnEnded, TurnID: "t", EndReason: envelope.Completed}
	p.must("Heartbeat before the first write", leaser.Heartbeat(p.ctx, []string{"b"}))
	p.write(p.s, start)
	next := p.watch(p.ctx, p.s)
	unrecorded("a turn with no heartbeat", true, start)
	p.must("Heartbeat", leaser.Heartbeat(p.ctx, []string{"b", "a"}))
	unrecorded("a quiet turn with a heartbeat", false, start)
	until, err := leaser.LeasedUntil(p.ctx, "a")
	p.must("LeasedUntil", err)
	if left := time.Until(until); left > store.HeartbeatLease {
		p.Fatalf("a heartbeat lasts %v", left)
	}
	p.must("Lease", leaser.Lease(p.ctx, []string{"a"}, time.Now().Add(-time.Second)))
	unrecorded("a turn whose lease has passed", true, start)
	unrecorded("a turn that has ended", false, start, end)

	p.write(p.s, end)
	p.sees(next, summary(start, end))
	p.equal("the threads", []string{"a"}, p.list(p.s, store.Query{}))
	start.Time = time.Now()
	unrecorded("a turn that has just begun", false, start)
}

func checkCounter(p *probe) {
	other := p.open()
	p.write(p.s, thread("a", 3)...)
	p.write(other, thread("a", 5)...)
	p.equal("what the first writer added", int64(3), optional[store.Counter](p, p.s).Added())
	p.equal("what the second writer added", int64(2), optional[store.Counter](p, other).Added())
}

func checkBookmarks(p *probe) {
	writer := optional[store.Bookmarker](p, p.s)
	reader := optional[store.Bookmarker](p, p.open())
	has := func(owner string, want map[string][]byte) {
		p.Helper()
		got, err := reader.Bookmarks(p.ctx, owner)
		p.must("Bookmarks", err)
		p.equal("the bookmarks of "+owner, want, got)
	}
	has("import", nil)
	marks := map[string][]byte{"/a b/*.>\xff": {0, 255}, "": []byte("unnamed"), "empty": {}}
	for i := range 1500 {
		marks[fmt.Sprint("file-", i)] = fmt.Append(nil, i)
	}
	p.must("SetBookmarks", writer.SetBookmarks(p.ctx, "import", marks))
	p.must("SetBookmarks", writer.SetBookmarks(p.ctx, "another", map[string][]byte{"file-1": []byte("other")}))
	has("import", marks)

	p.must("SetBookmarks", writer.SetBookmarks(p.ctx, "import", map[string][]byte{"file-1": nil, "file-2": []byte("on"), "never": nil}))
	delete(marks, "file-1")
	marks["file-2"] = []byte("on")
	has("import", marks)
	has("another", map[string][]byte{"file-1": []byte("other")})
	p.equal("the threads", []string{}, p.list(p.s, store.Query{}))
}
