package sqlite

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/steno/steno/envelope"
	"github.com/steno/steno/store"
)

func TestASlowReaderHoldsNoTransaction(t *testing.T) {
	s := open(t, tempPath(t))
	must(t, s.Write(t.Context(), append(messages("a", 0, 2), messages("b", 0, 1)...)))
	for _, err := range s.History(t.Context(), "a", 0) {
		must(t, err)
		for _, err := range s.List(t.Context(), store.Query{}) {
			must(t, err, s.writer.emptyLog())
		}
	}
}

func TestAHistoryIsWholeOrEndsInAnError(t *testing.T) {
	path := tempPath(t)
	s := open(t, path)
	read := func(during func()) (count int, err error) {
		for _, err := range s.History(t.Context(), "a", 0) {
			if err != nil {
				return count, err
			}
			if count++; count == 1 {
				during()
			}
		}
		return count, nil
	}
	envs := messages("a", 0, 1000) // several blocks
	must(t, s.Write(t.Context(), envs))
	if _, err := read(func() { must(t, s.Delete(t.Context(), "a"), s.Write(t.Context(), envs)) }); !errors.Is(err, store.ErrNotFound) {
		t.Errorf("a thread written anew during the read: got %v", err)
	}
	must(t, s.Write(t.Context(), messages("a", 1000, 9)))
	raw(t, path, "DELETE FROM envelopes WHERE seq IN (1003, 1008)")
	_, err := read(func() {})
	says(t, err, `thread "a" is missing 2 of its 1009 envelopes`)
	raw(t, path, "UPDATE envelopes SET json = '{' WHERE seq = 1001")
	_, err = read(func() {})
	says(t, err, `damaged: seq 1001 of thread "a"`)
	raw(t, path, "UPDATE blocks SET next = next - 1 WHERE first = 0")
	_, err = read(func() {})
	says(t, err, `damaged: seq 0 of thread "a"`)
	raw(t, path, "DELETE FROM blocks WHERE first = 0; DELETE FROM envelopes")
	_, err = read(func() {})
	says(t, err, `thread "a" is missing`)
}

func TestARowOutOfItsPlaceIsDamage(t *testing.T) {
	for name, damage := range map[string]string{
		"doubled": "UPDATE envelopes SET (crc, json) = (SELECT crc, json FROM envelopes WHERE seq = 0) WHERE seq = 1",
		"removed": "DELETE FROM envelopes WHERE seq = 1",
	} {
		path := tempPath(t)
		s := open(t, path)
		must(t, s.Write(t.Context(), messages("a", 0, 3)))
		raw(t, path, damage)
		for e, err := range store.Follow(t.Context(), s, "a", 1) {
			if !errors.Is(err, store.ErrDamaged) {
				t.Errorf("%s: got seq %d, %v", name, e.Seq, err)
			}
			break
		}
	}
}

func TestADamagedSummaryEndsEveryWatch(t *testing.T) {
	path := tempPath(t)
	s := open(t, path)
	must(t, s.Write(t.Context(), messages("a", 0, 1)))
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	changes, err := s.Watch(ctx)
	must(t, err)
	raw(t, path, "UPDATE threads SET change = change + 1, crc = 0")
	_, _ = s.Watch(ctx) // may meet the damage before the first does
	for _, err := range changes {
		if !errors.Is(err, store.ErrDamaged) {
			t.Errorf("got %v", err)
		}
	}
}

func TestAListMissesNoThreadThatIsWrittenMeanwhile(t *testing.T) {
	s := open(t, tempPath(t))
	var first, second []envelope.Envelope
	for i := range 2 * firstListPage {
		first, second = append(first, messages(fmt.Sprint(i), 0, 1)...), append(second, messages(fmt.Sprint(i), 1, 1)...)
	}
	must(t, s.Write(t.Context(), first))
	count, seen := 0, map[string]bool{}
	for thread, err := range s.List(t.Context(), store.Query{}) {
		if must(t, err); count == 0 {
			must(t, s.Write(t.Context(), second))
		}
		count, seen[thread.ID] = count+1, true
	}
	if count != len(first) || len(seen) != count {
		t.Errorf("listed %d threads in %d, want %d", len(seen), count, len(first))
	}
}

// A store has no statistics, so these are the plans at any size.
func TestQueriesUseTheirIndexes(t *testing.T) {
	s := open(t, tempPath(t))
	after := &store.Thread{ID: "a", Updated: time.Now()}
	for _, c := range []struct {
		query
		want  string
		sorts bool
	}{
		{query{selectThread, []any{"a"}}, "(id=?)", false},
		{query{selectPage, []any{1, 0}}, "(thread=? AND seq>?)", false},
		{query{selectPage, []any{1, 0}}, "(thread=? AND next>?)", false},
		{query{selectChanges, []any{1}}, "threads_by_change (change>?)", false},
		{query{selectChange, nil}, "SEARCH threads USING COVERING INDEX threads_by_change", false},
		{pageQuery(store.Query{}, 1, 1), "threads_by_time", false},
		{pageQuery(store.Query{Since: time.Now(), After: after}, 1, 1), "(updated>? AND updated<?)", false},
		{pageQuery(store.Query{ParentID: "a", After: after}, 1, 1), "(parent=? AND updated<?)", false},
		{pageQuery(store.Query{Prefix: "a"}, 1, 1), "(id>? AND id<?)", true},
		{movedQuery(store.Query{}, 1, 1), "(change>?)", true},
	} {
		rows, err := s.db.Query("EXPLAIN QUERY PLAN "+c.text, c.args...)
		must(t, err)
		var plan, step string
		for rows.Next() {
			must(t, rows.Scan(new(int), new(int), new(int), &step))
			plan += step + "\n"
		}
		if !strings.Contains(plan, c.want) || strings.Contains(plan, "TEMP B-TREE") != c.sorts {
			t.Errorf("%s:\n%s", c.text, plan)
		}
	}
}

func TestAChangedEnvelopeIsDamageAndNoConflict(t *testing.T) {
	path := tempPath(t)
	s, envs := open(t, path), messages("a", 0, 2)
	must(t, s.Write(t.Context(), envs), s.Check(t.Context()))
	raw(t, path, "UPDATE envelopes SET json = replace(json, 'Said', 'Sung') WHERE seq = 1")
	if err := s.Write(t.Context(), envs); !errors.Is(err, store.ErrDamaged) {
		t.Errorf("got %v", err)
	}
}

func TestADamagedSummaryHidesNoOtherThread(t *testing.T) {
	path := tempPath(t)
	s := open(t, path)
	var batch []envelope.Envelope
	for i := range 2 * firstListPage {
		batch = append(batch, messages(fmt.Sprintf("%03d", i), 0, 1)...)
	}
	must(t, s.Write(t.Context(), batch))
	lastOfPage := fmt.Sprintf("%03d", firstListPage-1)
	raw(t, path, "UPDATE threads SET summary = '{' WHERE id = '"+lastOfPage+"'")
	var errs []error
	for _, err := range s.List(t.Context(), store.Query{}) {
		errs = append(errs, err)
	}
	if len(errs) != len(batch) {
		t.Fatalf("the listing has %d entries, want %d", len(errs), len(batch))
	}
	must(t, errs[:len(errs)-1]...)
	says(t, errs[len(errs)-1], lastOfPage)
}
