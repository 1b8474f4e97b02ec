package sqlite

import (
	"context"
	"database/sql"
	"encoding/json"
	"iter"
	"runtime"
	"slices"
	"time"

	"github.com/steno/steno/store"
	"github.com/steno/steno/store/internal/backend"
)

// Whether a thread is complete depends on all of it, so its statement is one row, which
// holds as of one change number. An import writes it with the envelopes. That of a thread
// which has changed since is made when it is asked for.

const (
	// statementsAtOnce is how many threads one query asks about.
	statementsAtOnce = 128
	// maxTallied is the longest thread whose tally a writer keeps in memory.
	maxTallied = 20_000
	// savePatience is how long a reader waits for leave to save what it has worked out.
	savePatience = 200 * time.Millisecond
)

const (
	selectStatements = `
SELECT asked.key, threads.n, threads.change, statements.charges
FROM json_each(?) AS asked
CROSS JOIN threads ON threads.id = asked.value
LEFT JOIN statements ON statements.thread = threads.n AND statements.change = threads.change`
	saveStatement = `
INSERT OR REPLACE INTO statements (thread, change, charges) SELECT n, change, ?3 FROM threads WHERE n = ?1 AND change = ?2`
)

// A statementRow is a thread's statement, whose charges are nil if it has none that holds.
type statementRow struct {
	thread, change int64
	charges        []byte
}

// Statements implements [store.Accountant].
func (s *Store) Statements(ctx context.Context, threads []store.Thread) iter.Seq2[store.Statement, error] {
	return func(yield func(store.Statement, error) bool) {
		for some := range slices.Chunk(threads, statementsAtOnce) {
			statements, err := s.statements(ctx, some)
			if err != nil {
				yield(store.Statement{}, err)
				return
			}
			for _, statement := range statements {
				if !yield(statement, nil) {
					return
				}
			}
		}
	}
}

func (s *Store) statements(ctx context.Context, threads []store.Thread) ([]store.Statement, error) {
	rows, err := s.statementRows(ctx, threads)
	if err != nil {
		return nil, err
	}
	kept := make([][]byte, len(rows))
	for i, row := range rows {
		kept[i] = row.charges
	}
	statements, made, err := backend.Statements(ctx, s, threads, kept)
	if err != nil || len(made) == 0 {
		return statements, err
	}
	ctx, cancel := context.WithTimeout(ctx, savePatience)
	defer cancel()
	_ = s.change(ctx, func(w *writer) error { // if the file is busy, full or read-only, they are made again
		for i, charges := range made {
			if err := w.exec(saveStatement, rows[i].thread, rows[i].change, charges); err != nil {
				return err
			}
		}
		return nil
	})
	return statements, nil
}

// dropStatement keeps a thread that a reader has found damaged from being called complete.
func (s *Store) dropStatement(ctx context.Context, threadID string) {
	ctx, cancel := context.WithTimeout(ctx, savePatience)
	defer cancel()
	_ = s.change(ctx, func(w *writer) error { // if it fails, the next reader tries again
		return w.exec(`DELETE FROM statements WHERE thread = (SELECT n FROM threads WHERE id = ?)`, threadID)
	})
}

func (s *Store) statementRows(ctx context.Context, threads []store.Thread) ([]statementRow, error) {
	ids := make([]string, len(threads))
	for i := range threads {
		ids[i] = threads[i].ID
	}
	asked, err := json.Marshal(ids)
	if err != nil {
		return nil, err
	}
	found := make([]statementRow, len(threads))
	return found, s.do(ctx, func() error {
		if upgraded, err := s.upgraded(); !upgraded {
			return err
		}
		return s.each(selectStatements, []any{string(asked)}, func(rows *sql.Rows) error {
			var i int
			var row statementRow
			err := rows.Scan(&i, &row.thread, &row.change, &row.charges)
			found[i] = row
			return err
		})
	})
}

// tallies are those of the threads that are being imported, the latest last.
type tallies []*tally

type tally struct {
	store.Tally
	// change is the thread's change number that it stands at.
	change int64
}

// keepTally follows a thread that is written from history, to which fresh was added after
// the change before. It saves the statement whenever no turn is running.
func (w *writer) keepTally(t *threadRow, before int64, fresh []backend.Entry) error {
	var kept *tally
	if i := slices.IndexFunc(w.tallies, func(k *tally) bool { return k.change == before }); i >= 0 {
		kept = w.tallies[i]
		w.tallies = slices.Delete(w.tallies, i, i+1)
	} else if fresh[0].Seq == 0 && fresh[0].Recovered {
		kept = new(tally)
	}
	if kept == nil || t.NextSeq > maxTallied {
		return nil
	}
	for _, e := range fresh {
		kept.Add(e.Envelope)
	}
	kept.change = t.change
	w.tallies = append(w.tallies, kept)
	// An import reads one file on each core.
	if len(w.tallies) > 4*runtime.GOMAXPROCS(0) {
		w.tallies = slices.Delete(w.tallies, 0, 1)
	}
	if t.Running() {
		return nil
	}
	return w.exec(saveStatement, t.n, t.change, backend.EncodeStatement(kept.Statement(t.Thread)))
}
