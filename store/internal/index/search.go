package index

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/steno/steno/store"
)

const defaultLimit = 20

// bm25 is lower for a better match.
const selectPlaces = `
SELECT threads.id, seq FROM words
CROSS JOIN places ON places.id = words.rowid
CROSS JOIN threads ON threads.n = places.thread
WHERE words MATCH ? AND time >= ? AND time < ?
ORDER BY bm25(words) * weight, time DESC, places.id`

// Search implements [store.Searcher].
func (x *Index) Search(ctx context.Context, s store.Search) (hits []store.Hit, err error) {
	phrases := parse(s.Words)
	if len(phrases) == 0 {
		return nil, fmt.Errorf("%w in %q", store.ErrNoWords, s.Words)
	}
	if s.Limit <= 0 {
		s.Limit = defaultLimit
	}
	update := catchUp{Index: x, progress: s.Progress}
	err = x.Use(ctx, func(db *sql.DB) (err error) {
		if err := update.run(ctx, db); err != nil {
			return err
		}
		f := finder{store: x.source.Store, Search: s, phrases: phrases, allowed: map[string]bool{}, damage: update.damage}
		hits, err = f.find(ctx, db)
		if err != nil {
			return err
		}
		return f.damageInScope(ctx)
	})
	return hits, err
}

// A finder is a search in progress.
type finder struct {
	store store.Store
	store.Search
	phrases []phrase
	allowed map[string]bool
	damage  map[string]error
}

func (f *finder) find(ctx context.Context, db *sql.DB) ([]store.Hit, error) {
	var since, until int64 = math.MinInt64, math.MaxInt64
	if !f.Query.Since.IsZero() {
		since = f.Query.Since.UnixMicro()
	}
	if !f.Query.Until.IsZero() {
		until = f.Query.Until.UnixMicro()
	}
	rows, err := db.Query(selectPlaces, matchQuery(f.phrases), since, until)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	hits := []store.Hit{}
	for len(hits) < f.Limit && rows.Next() {
		var hit store.Hit
		if err := rows.Scan(&hit.ThreadID, &hit.Seq); err != nil {
			return nil, err
		}
		err := f.describe(ctx, &hit)
		switch {
		case errors.Is(err, store.ErrDamaged):
			f.damage[hit.ThreadID] = err
		case err != nil && !errors.Is(err, store.ErrNotFound):
			return nil, err
		case hit.Snippet != "":
			hits = append(hits, hit)
		}
	}
	return hits, rows.Err()
}

// describe fills hit in from the store. It leaves the snippet empty if the thread is not
// to be shown, or has just lost the words.
func (f *finder) describe(ctx context.Context, hit *store.Hit) error {
	if allowed, err := f.allows(ctx, hit.ThreadID); !allowed {
		return err
	}
	for e, err := range f.store.History(ctx, hit.ThreadID, hit.Seq) {
		if err == nil && e.Seq == hit.Seq {
			hit.TurnID = e.TurnID
			hit.Kind = e.Kind
			hit.Snippet, hit.Matches = snippet(textOf(&e), f.phrases)
		}
		return err
	}
	return nil
}

func (f *finder) allows(ctx context.Context, threadID string) (bool, error) {
	allowed, asked := f.allowed[threadID]
	if asked {
		return allowed, nil
	}
	t, err := f.store.Thread(ctx, threadID)
	allowed = err == nil && f.Query.Matches(&t) && (f.Allow == nil || f.Allow(t))
	f.allowed[threadID] = allowed
	return allowed, err
}

// damageInScope returns the errors of the damaged threads that the search covers. Under
// Allow, one whose summary cannot be read may be another's, and is not named.
func (f *finder) damageInScope(ctx context.Context) (damage error) {
	for _, id := range slices.Sorted(maps.Keys(f.damage)) {
		allowed, _ := f.allows(ctx, id) // the thread's own error is in f.damage
		_, unreadable := f.store.Thread(ctx, id)
		if allowed || unreadable != nil && f.Allow == nil {
			damage = errors.Join(damage, f.damage[id])
		}
	}
	return damage
}
