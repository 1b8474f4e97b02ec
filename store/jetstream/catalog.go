package jetstream

import (
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"

	"github.com/steno/steno/store"
	"github.com/steno/steno/store/internal/backend"
	"github.com/steno/steno/store/internal/derived"
	"github.com/steno/steno/store/internal/index"
)

// The catalog is this machine's copy of each thread's summary and statement. It reads
// the runs that are new before each answer.
const catalogSchema = `
CREATE TABLE place (
	at   INTEGER NOT NULL, -- the stream sequence of the last run that was read
	time INTEGER NOT NULL  -- the server's for that run, in ns since 1970
) STRICT;
INSERT INTO place VALUES (0, 0);
CREATE TABLE heads (
	id       TEXT PRIMARY KEY,
	parent   TEXT NOT NULL,
	updated  INTEGER NOT NULL, -- in 100 ns since the year 1
	at       INTEGER NOT NULL,
	base     INTEGER NOT NULL,
	summary  TEXT NOT NULL,
	charges  BLOB
) STRICT;
CREATE INDEX heads_by_time ON heads (updated DESC, id);
CREATE INDEX heads_by_parent ON heads (parent) WHERE parent <> ''`

// openCaches names the catalog and the search index. Without a folder that can be
// written, they last only as long as the Store.
func (s *Store) openCaches(folder string) {
	var catalogPath, indexPath string
	if absolute, err := filepath.Abs(folder); folder != "" && err == nil && writable(absolute) {
		// Streams on other servers may have the same name.
		name := fmt.Sprintf("%s-%x", s.name, s.stream.CachedInfo().Created.UnixNano())
		catalogPath = filepath.Join(absolute, name+".db")
		indexPath = catalogPath + "-search"
	}
	s.catalog = derived.New(catalogPath, catalogSchema)
	s.index = index.New(indexPath, index.Source{Store: s, Stamp: s.stamp, Versions: s.versions})
}

func writable(folder string) bool {
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return false
	}
	probe, err := os.MkdirTemp(folder, "probe")
	return err == nil && os.Remove(probe) == nil
}

// withCatalog calls use once the catalog has all that the stream had at the call.
func (s *Store) withCatalog(ctx context.Context, use func(*sql.DB) error) error {
	return s.catalog.Use(ctx, func(db *sql.DB) error {
		if err := s.catchUp(ctx, db); err != nil {
			return err
		}
		return use(db)
	})
}

// A place is a run of the stream. Its time tells it from the run that has the same
// sequence after the stream was restored from a backup.
type place struct {
	at   uint64
	time int64
}

func (s *Store) catchUp(ctx context.Context, db *sql.DB) error {
	last, err := s.lastMessage(ctx, s.allRuns())
	if _, err := asRun(last, err); err != nil {
		return err
	}
	var read, end place
	if last != nil {
		end = place{last.Sequence, last.Time.UnixNano()}
	}
	if err := db.QueryRow(`SELECT at, time FROM place`).Scan(&read.at, &read.time); err != nil || read == end {
		return err
	}
	dropped := false
	err = derived.Update(db, func(tx *sql.Tx) (err error) {
		dropped, err = s.readHeads(ctx, tx, end)
		return err
	})
	if err != nil || !dropped {
		return err
	}
	_, err = db.Exec(`VACUUM`) // SQLite may keep copies of a title or a prompt
	return err
}

// readHeads reads the runs up to end, and reports whether a thread was deleted or rewritten.
func (s *Store) readHeads(ctx context.Context, tx *sql.Tx, end place) (dropped bool, err error) {
	after, err := s.resumeAfter(ctx, tx, end)
	if err != nil {
		return false, err
	}
	known, err := readVersions(tx)
	if err != nil {
		return false, err
	}
	heads := map[string]run{}
	for msg, err := range s.messages(ctx, span{subject: s.allRuns(), after: after, until: end.at, latest: true}) {
		r, err := asRun(msg, err)
		if err != nil {
			return false, err
		}
		heads[r.Thread.ID] = r
		if r.at > end.at {
			end = place{r.at, msg.Time.UnixNano()}
		}
	}
	for id, was := range known {
		head, changed := heads[id]
		if changed && (!head.exists() || int64(head.Base) != was.Edition) || !changed && after == 0 {
			dropped = true
			if _, err := tx.Exec(`DELETE FROM heads WHERE id = ?`, id); err != nil {
				return false, err
			}
		}
	}
	for _, head := range heads {
		if err := saveHead(tx, &head); err != nil {
			return false, err
		}
	}
	_, err = tx.Exec(`UPDATE place SET at = ?, time = ?`, end.at, end.time)
	return dropped, err
}

// resumeAfter returns where to read on, or 0 for the last run of each thread: that is
// less to read after a long absence, and all that can be trusted if the place is gone.
func (s *Store) resumeAfter(ctx context.Context, tx *sql.Tx, end place) (uint64, error) {
	var read place
	var threads uint64
	err := tx.QueryRow(`SELECT at, time, (SELECT count(*) FROM heads) FROM place`).Scan(&read.at, &read.time, &threads)
	if err != nil || read.at == 0 || end.at > read.at+threads {
		return 0, err
	}
	msg, err := s.nextMessage(ctx, s.allRuns(), read.at)
	if msg == nil || read != (place{msg.Sequence, msg.Time.UnixNano()}) || read.at > end.at {
		return 0, err
	}
	return read.at, nil
}

func saveHead(tx *sql.Tx, head *run) error {
	if !head.exists() {
		return nil
	}
	t := &head.Thread
	summary, err := json.Marshal(t)
	if err != nil {
		return err
	}
	_, err = tx.Exec(`
		INSERT INTO heads (id, parent, updated, at, base, summary) VALUES (?1, ?2, ?3, ?4, ?5, ?6)
		ON CONFLICT (id) DO UPDATE SET parent = ?2, updated = ?3, at = ?4, base = ?5, summary = ?6, charges = NULL
		WHERE at <> ?4 OR summary <> ?6`,
		t.ID, t.ParentID, backend.Ticks(t.Updated), head.at, head.Base, string(summary))
	return err
}

func readVersions(tx *sql.Tx) (map[string]index.Version, error) {
	rows, err := tx.Query(`SELECT id, base, at FROM heads`)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	versions := map[string]index.Version{}
	for rows.Next() {
		var id string
		var v index.Version
		if err := rows.Scan(&id, &v.Edition, &v.Change); err != nil {
			return nil, err
		}
		versions[id] = v
	}
	return versions, rows.Err()
}

// stamp mixes the last run's time with its sequence, as either alone can come twice.
func (s *Store) stamp(ctx context.Context) (int64, error) {
	last, err := s.lastMessage(ctx, s.allRuns())
	if last == nil {
		return 0, err
	}
	return last.Time.UnixNano() + int64(last.Sequence), nil
}

func (s *Store) versions(ctx context.Context) (versions map[string]index.Version, err error) {
	err = s.withCatalog(ctx, func(db *sql.DB) error {
		return derived.Update(db, func(tx *sql.Tx) (err error) {
			versions, err = readVersions(tx)
			return err
		})
	})
	return versions, err
}

// Search implements [store.Searcher], with an index on this machine.
func (s *Store) Search(ctx context.Context, search store.Search) ([]store.Hit, error) {
	return s.index.Search(ctx, search)
}
