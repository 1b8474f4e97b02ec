// Package index is the search of both back ends: an FTS5 database of its own, which
// follows the store. So building it never holds up a writer. It keeps words and their
// places, and reads the text of a hit from the store.
package index

import (
	"context"
	"database/sql"
	"errors"
	"maps"
	"slices"

	"github.com/steno/steno/store"
	"github.com/steno/steno/store/internal/derived"
)

// The words are cut and folded before FTS5 sees them, so that a snippet can be marked
// by the same rules. A change to those rules needs a change to this text.
const schema = `
CREATE TABLE state (stamp INTEGER NOT NULL, unerased INTEGER NOT NULL) STRICT;
INSERT INTO state VALUES (-1, 0);
CREATE TABLE threads (
	n       INTEGER PRIMARY KEY,
	id      TEXT NOT NULL UNIQUE,
	edition INTEGER NOT NULL,
	change  INTEGER NOT NULL, -- -1 until all of it is indexed
	next    INTEGER NOT NULL,
	last    INTEGER NOT NULL -- the CRC-32 of the envelope before next
) STRICT;
CREATE TABLE places (
	id     INTEGER PRIMARY KEY AUTOINCREMENT, -- words.rowid
	thread INTEGER NOT NULL,
	seq    INTEGER NOT NULL,
	weight INTEGER NOT NULL,
	time   INTEGER NOT NULL -- in µs since 1970
) STRICT;
CREATE INDEX places_by_thread ON places (thread);
CREATE VIRTUAL TABLE words USING fts5 (text, content = '', contentless_delete = 1, tokenize = 'ascii');
INSERT INTO words (words, rank) VALUES ('hashsize', 8388608), ('automerge', 8)`

// stepBytes is about how much text one transaction indexes.
const stepBytes = 16 << 20

// A Source is the store that an index follows.
type Source struct {
	Store store.Store
	// Stamp returns a number that is new after each change to any thread.
	Stamp func(context.Context) (int64, error)
	// Versions returns that of every thread, as of the last Stamp or later.
	Versions func(context.Context) (map[string]Version, error)
}

// A Version tells the states of a thread apart. Its Change is new after any change, and
// its Edition after one that did more than append.
type Version struct{ Edition, Change int64 }

// An Index is safe for concurrent use, also by several processes.
type Index struct {
	*derived.DB
	source Source
}

// New returns the index of source at path, as for [derived.New].
func New(path string, source Source) *Index {
	return &Index{DB: derived.New(path, schema), source: source}
}

// Forget erases the words of the threads that were deleted or rewritten.
func (x *Index) Forget(ctx context.Context) error {
	return x.UseIfMade(ctx, func(db *sql.DB) error {
		err := derived.Update(db, func(tx *sql.Tx) error {
			_, err := x.compare(ctx, tx)
			return err
		})
		if err != nil {
			return err
		}
		return erase(db)
	})
}

// erase rewrites the database if it has dropped a thread, whose words FTS5 only hides.
func erase(db *sql.DB) error {
	var unerased int64
	if err := db.QueryRow(`SELECT unerased FROM state`).Scan(&unerased); err != nil || unerased == 0 {
		return err
	}
	if _, err := db.Exec(`INSERT INTO words (words) VALUES ('optimize'); VACUUM`); err != nil {
		return err
	}
	_, err := db.Exec(`UPDATE state SET unerased = 0 WHERE unerased = ?`, unerased)
	return err
}

// An entry is a thread's row.
type entry struct {
	n  int64
	id string
	Version
	next, last int64
}

// compare drops the threads that the store no longer has as they were indexed, and
// returns those of which it has more.
func (x *Index) compare(ctx context.Context, tx *sql.Tx) (behind []entry, err error) {
	versions, err := x.source.Versions(ctx)
	if err != nil {
		return nil, err
	}
	entries, err := readEntries(tx)
	if err != nil {
		return nil, err
	}
	for id, e := range entries {
		if v, stored := versions[id]; stored && x.stillHas(ctx, &e, v) {
			continue
		}
		delete(entries, id)
		_, err := tx.Exec(`
			DELETE FROM words WHERE rowid IN (SELECT id FROM places WHERE thread = ?1);
			DELETE FROM places WHERE thread = ?1;
			DELETE FROM threads WHERE n = ?1;
			UPDATE state SET stamp = -1, unerased = unerased + 1`, e.n)
		if err != nil {
			return nil, err
		}
	}
	for _, id := range slices.Sorted(maps.Keys(versions)) {
		if e, indexed := entries[id]; !indexed || e.Version != versions[id] {
			behind = append(behind, entry{n: e.n, id: id, Version: versions[id], next: e.next, last: e.last})
		}
	}
	return behind, nil
}

// stillHas reports whether a thread that is now at v begins with what was indexed of it. In
// a store that was restored from a backup, it may have gone another way in the same edition.
func (x *Index) stillHas(ctx context.Context, indexed *entry, v Version) bool {
	if v.Edition != indexed.Edition || v == indexed.Version || indexed.next == 0 {
		return v.Edition == indexed.Edition
	}
	for e, err := range x.source.Store.History(ctx, indexed.id, indexed.next-1) {
		return err == nil && checksum(&e) == indexed.last
	}
	return false
}

func readEntries(tx *sql.Tx) (map[string]entry, error) {
	rows, err := tx.Query(`SELECT n, id, edition, change, next, last FROM threads`)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	entries := map[string]entry{}
	for rows.Next() {
		var e entry
		if err := rows.Scan(&e.n, &e.id, &e.Edition, &e.Change, &e.next, &e.last); err != nil {
			return nil, err
		}
		entries[e.id] = e
	}
	return entries, rows.Err()
}

// A catchUp brings an index up to date, in steps that each survive a kill.
type catchUp struct {
	*Index
	progress func(done, total int)
	done     int
	finished bool
	// damage has the error of each thread that could not be read to its end.
	damage map[string]error
}

func (c *catchUp) run(ctx context.Context, db *sql.DB) error {
	stamp, err := c.source.Stamp(ctx)
	if err != nil {
		return err
	}
	var indexed int64
	if err := db.QueryRow(`SELECT stamp FROM state`).Scan(&indexed); err != nil {
		return err
	}
	c.finished = indexed == stamp
	c.damage = map[string]error{}
	for !c.finished {
		if err := derived.Update(db, func(tx *sql.Tx) error { return c.step(ctx, tx, stamp) }); err != nil {
			return err
		}
	}
	return erase(db)
}

// step reads the store inside its transaction. So the Forget of a thread that is deleted
// meanwhile comes after it, and finds the thread's words.
func (c *catchUp) step(ctx context.Context, tx *sql.Tx, stamp int64) error {
	behind, err := c.compare(ctx, tx)
	if err != nil {
		return err
	}
	behind = slices.DeleteFunc(behind, func(e entry) bool { return c.damage[e.id] != nil })
	w, err := newWriter(tx)
	if err != nil {
		return err
	}
	total := c.done + len(behind)
	for _, e := range behind {
		if w.written > stepBytes {
			return nil
		}
		err := w.addThread(e, c.source.Store.History(ctx, e.id, e.next))
		if errors.Is(err, store.ErrDamaged) {
			c.damage[e.id] = err
		} else if err != nil && !errors.Is(err, store.ErrNotFound) {
			return err
		}
		c.done++
		if c.progress != nil {
			c.progress(c.done, total)
		}
	}
	c.finished = true
	if len(c.damage) > 0 {
		stamp = -1 // so that each search tells of it
	}
	_, err = tx.Exec(`UPDATE state SET stamp = ?`, stamp)
	return err
}
