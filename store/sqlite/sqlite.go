// Package sqlite keeps transcripts in one file, which several processes of one
// machine may write and read at once. The file must not be on a network drive.
//
// Use [Open] to open or create a store, and [DefaultPath] for the user's own.
package sqlite

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/steno/steno/internal/backoff"
	"github.com/steno/steno/store"
	"github.com/steno/steno/store/internal/backend"
	"github.com/steno/steno/store/internal/index"
)

const maxReaders = 4

// Options configure [Open]. Nil means the defaults.
type Options struct {
	// MustExist makes Open create nothing. If there is no store, its error wraps
	// [io/fs.ErrNotExist].
	MustExist bool
	// StallTimeout makes a call fail with steno.ErrStalled once it has waited that long for
	// another process's lock. The default is no limit.
	StallTimeout time.Duration
	// OnUpgrade, if set, is told how many threads of an earlier format are upgraded.
	OnUpgrade func(done, total int)
}

// A Store is a [store.Store] in an SQLite database. A call that finds another
// process writing waits for as long as its context allows. Once the file is deleted,
// moved or replaced, every call fails with [store.ErrReplaced].
type Store struct {
	path         string
	db           *sql.DB
	files        *openFiles
	writer       *writer
	poller       poller
	index        *index.Index
	stallTimeout time.Duration
	// current is whether the file is known to have the tables of the present format.
	current atomic.Bool
	added   atomic.Int64

	closing   chan struct{}
	inUse     sync.RWMutex // shared by all that use db
	closeOnce sync.Once
}

var (
	_ store.Store      = (*Store)(nil)
	_ store.RemovalLog = (*Store)(nil)
	_ store.Leaser     = (*Store)(nil)
	_ store.Counter    = (*Store)(nil)
	_ store.Bookmarker = (*Store)(nil)
	_ store.Accountant = (*Store)(nil)
	_ store.Searcher   = (*Store)(nil)
	_ store.Pruner     = (*Store)(nil)
	_ store.Checker    = (*Store)(nil)
)

// Open opens the store at path. If there is none it creates one, with the folders
// above it, for the user alone to read. It leaves any other file as it is,
// upgrades an earlier release's format, and refuses a later one's with
// [store.ErrNewerFormat]. The store outlives ctx.
func Open(ctx context.Context, path string, opts *Options) (*Store, error) {
	if path == "" {
		return nil, errors.New("the store's path is empty")
	}
	s := &Store{path: path, closing: make(chan struct{})}
	s.poller.wake = make(chan struct{}, 1)
	opts = cmp.Or(opts, &Options{})
	s.stallTimeout = opts.StallTimeout
	err := s.open(ctx, opts.MustExist)
	if err == nil {
		err = s.upgrade(ctx, opts.OnUpgrade)
	}
	if err != nil {
		_ = s.Close() // all that was written is committed
		return nil, err
	}
	return s, nil
}

func (s *Store) open(ctx context.Context, mustExist bool) error {
	path, err := filepath.Abs(s.path)
	if err == nil {
		err = s.retry(ctx, func() error { return claim(path, mustExist) })
	}
	if err == nil {
		s.db, err = sql.Open("sqlite", dsn(path, settings))
	}
	if err != nil {
		return s.explain(err)
	}
	s.db.SetMaxOpenConns(maxReaders + 1)
	s.db.SetMaxIdleConns(maxReaders + 1)
	err = s.retry(ctx, func() (err error) {
		if err := setUp(s.db, mustExist); err != nil {
			return err
		}
		s.writer, err = newWriter(s.db)
		return err
	})
	if err == nil {
		s.files, err = statFiles(path)
	}
	if err != nil {
		return s.explain(err)
	}
	s.index = index.New(s.files.path+searchSuffix, index.Source{Store: s, Stamp: s.lastChange, Versions: s.versions})
	return nil
}

// Close ends the watches, waits for the calls in progress, and releases the file.
// Closing again does nothing.
func (s *Store) Close() (err error) {
	s.closeOnce.Do(func() {
		close(s.closing)
		s.poller.stop()
		if s.index != nil {
			err = s.index.Close()
		}
		s.inUse.Lock()
		defer s.inUse.Unlock()
		if s.files != nil {
			s.rescueLog()
		}
		if s.writer != nil {
			err = errors.Join(err, s.writer.close())
		}
		if s.db != nil {
			err = errors.Join(err, s.db.Close())
		}
	})
	return s.explain(err)
}

// do runs one short use of the database. Statements get no context: watching one
// costs a goroutine for each, and only the wait for a lock can be long.
func (s *Store) do(ctx context.Context, use func() error) error {
	s.inUse.RLock()
	defer s.inUse.RUnlock()
	return s.explain(s.retry(ctx, func() error {
		if err := s.files.check(); err != nil {
			return err
		}
		return use()
	}))
}

func (s *Store) retry(ctx context.Context, try func() error) error {
	return backend.Bounded(ctx, s.stallTimeout, func(ctx context.Context) error { return whileBusy(ctx, s.closing, try) })
}

// whileBusy calls try until it finds the database unlocked.
func whileBusy(ctx context.Context, closing <-chan struct{}, try func() error) error {
	select {
	case <-closing:
		return store.ErrClosed
	case <-ctx.Done():
		return ctx.Err()
	default:
	}
	wait := backoff.Wait{Next: 500 * time.Microsecond, Limit: 8 * time.Millisecond}
	for {
		if err := try(); !busy(err) {
			return err
		}
		pause := wait.Step()
		select {
		case <-time.After(pause/2 + rand.N(pause)):
		case <-closing:
			return store.ErrClosed
		case <-ctx.Done():
			return fmt.Errorf("waiting for another process's lock: %w", ctx.Err())
		}
	}
}

// each calls scan for the rows of a query, until it fails.
func (s *Store) each(query string, args []any, scan func(*sql.Rows) error) error {
	rows, err := s.db.Query(query, args...)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		if err := scan(rows); err != nil {
			return err
		}
	}
	return rows.Err()
}
