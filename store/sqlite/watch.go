package sqlite

import (
	"context"
	"database/sql"
	"iter"
	"sync"
	"time"

	"github.com/steno/steno/store"
)

const pollInterval = 40 * time.Millisecond

const selectChanges = `
SELECT change, id, crc, summary FROM threads WHERE change > ?1
UNION ALL SELECT change, id, 0, NULL FROM deletions WHERE change > ?1
ORDER BY change`

// A poller reads a Store's changes for all of its watchers. Its goroutine runs only
// while there are some.
type poller struct {
	hub  hub
	wake chan struct{}
	wg   sync.WaitGroup

	mu      sync.Mutex
	running bool
	seen    int64     // the last change published
	changes *sql.Stmt // selectChanges, which lasts as long as the database
}

// Watch implements [store.Store]. It reports this Store's changes at once, and
// looks for those of others every 40 ms.
func (s *Store) Watch(ctx context.Context) (iter.Seq2[store.Thread, error], error) {
	p := &s.poller
	p.mu.Lock()
	defer p.mu.Unlock()
	if err := s.do(ctx, func() (err error) {
		if p.running {
			return p.publish() // what came before is for the earlier watchers alone
		}
		if p.changes == nil {
			p.changes, err = s.db.Prepare(selectChanges)
			if err != nil {
				return err
			}
		}
		return s.db.QueryRow(selectChange).Scan(&p.seen)
	}); err != nil {
		return nil, err
	}
	if !p.running {
		p.running = true
		p.wg.Go(s.poll)
	}
	return p.hub.watch(ctx), nil
}

func (s *Store) poll() {
	p := &s.poller
	ticker := time.NewTicker(pollInterval)
	defer ticker.Stop()
	for running := true; running; {
		select {
		case <-ticker.C:
		case <-p.wake:
		case <-s.closing:
		}
		p.mu.Lock()
		// A lock is left for the next tick, since Watch may be waiting for mu.
		if err := s.do(context.Background(), func() error {
			if err := p.publish(); !busy(err) {
				return err
			}
			return nil
		}); err != nil {
			p.hub.fail(err)
		}
		running = !p.hub.idle()
		p.running = running
		p.mu.Unlock()
	}
}

func (p *poller) publish() error {
	rows, err := p.changes.Query(p.seen)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		var t store.Thread
		var change, crc int64
		var summary []byte
		err := rows.Scan(&change, &t.ID, &crc, &summary)
		if err == nil && summary != nil {
			t, err = decodeThread(t.ID, crc, summary)
		}
		if err != nil {
			return err
		}
		p.seen = change
		p.hub.publish(t)
	}
	return rows.Err()
}

// stop waits for the goroutine of a Store that is closing.
func (p *poller) stop() {
	p.mu.Lock() // once it is free, no Watch can succeed
	p.hub.fail(store.ErrClosed)
	p.mu.Unlock()
	p.wg.Wait()
}
