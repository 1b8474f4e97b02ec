package sqlite

import (
	"database/sql"
	"fmt"
	"testing"
	"time"

	"github.com/steno/steno/envelope"
	"github.com/steno/steno/store"
)

// BenchmarkAppend takes turns between Write and a prepared insert of the same
// JSON, encoded beforehand, into a table with the same key and the same syncing.
func BenchmarkAppend(b *testing.B) {
	for _, size := range []int{1, 16, 256} {
		b.Run(fmt.Sprint("batch=", size), func(b *testing.B) {
			s := open(b, tempPath(b))
			db := raw(b, tempPath(b), `PRAGMA journal_mode = wal; PRAGMA synchronous = full; PRAGMA fullfsync = on;
				CREATE TABLE envelopes (thread INTEGER, seq INTEGER, json TEXT, PRIMARY KEY (thread, seq))`)
			prepare := func(query string) *sql.Stmt {
				stmt, err := db.Prepare(query)
				must(b, err)
				return stmt
			}
			exec := func(stmt *sql.Stmt, args ...any) {
				if _, err := stmt.Exec(args...); err != nil {
					b.Fatal(err)
				}
			}
			begin, insert, commit := prepare("BEGIN"), prepare("INSERT INTO envelopes VALUES (1, ?, ?)"), prepare("COMMIT")
			var bare, stored time.Duration
			seq := 0
			for ; b.Loop(); seq += size {
				batch, lines := messages("thread", seq, size), make([]string, size)
				for i := range batch {
					line, err := batch[i].AppendJSON(nil)
					must(b, err)
					lines[i] = string(line)
				}
				start := time.Now()
				exec(begin)
				for i, line := range lines {
					exec(insert, seq+i, line)
				}
				exec(commit)
				middle := time.Now()
				must(b, s.Write(b.Context(), batch))
				bare, stored = bare+middle.Sub(start), stored+time.Since(middle)
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(float64(seq)/stored.Seconds(), "envelopes/s")
			b.ReportMetric(100*bare.Seconds()/stored.Seconds(), "%-of-bare")
		})
	}
}

// BenchmarkRead reads stores with 100 envelopes to a thread.
func BenchmarkRead(b *testing.B) {
	for _, threads := range []int{1000, 10000} {
		b.Run(fmt.Sprint("threads=", threads), func(b *testing.B) {
			s := open(b, tempPath(b))
			id := func(i int) string { return fmt.Sprintf("%05d-thread", i*7919%threads) }
			var batch []envelope.Envelope
			for i := range threads {
				if batch = append(batch, messages(id(i), 0, 100)...); i%100 == 99 {
					must(b, s.Write(b.Context(), batch))
					batch = batch[:0]
				}
			}
			b.Run("List20", func(b *testing.B) {
				for b.Loop() {
					count := 0
					for _, err := range s.List(b.Context(), store.Query{}) {
						must(b, err)
						if count++; count == 20 {
							break
						}
					}
				}
			})
			b.Run("ResolveAndHistory", func(b *testing.B) {
				for i := 0; b.Loop(); i++ {
					thread, err := store.Resolve(b.Context(), s, id(i)[:5])
					must(b, err)
					history(b, s, thread.ID)
				}
			})
			b.Run("IdlePoll", func(b *testing.B) {
				_, err := s.Watch(b.Context())
				must(b, err)
				s.poller.mu.Lock()
				defer s.poller.mu.Unlock()
				for b.Loop() {
					must(b, s.poller.publish())
				}
			})
		})
	}
}
