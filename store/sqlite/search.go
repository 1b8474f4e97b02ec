package sqlite

import (
	"context"
	"database/sql"

	"github.com/steno/steno/store"
	"github.com/steno/steno/store/internal/index"
)

// searchSuffix names the search index, which is a file beside the store.
const searchSuffix = "-search"

// Search implements [store.Searcher]. Its index is a file beside the store, with "-search"
// after the name. It can be deleted at any time.
func (s *Store) Search(ctx context.Context, search store.Search) ([]store.Hit, error) {
	return s.index.Search(ctx, search)
}

func (s *Store) lastChange(ctx context.Context) (change int64, err error) {
	err = s.do(ctx, func() error { return s.db.QueryRow(selectChange).Scan(&change) })
	return change, err
}

func (s *Store) versions(ctx context.Context) (map[string]index.Version, error) {
	versions := map[string]index.Version{}
	return versions, s.do(ctx, func() error {
		upgraded, err := s.upgraded()
		if err != nil {
			return err
		}
		query := `SELECT id, edition, change FROM threads`
		if !upgraded {
			query = `SELECT id, n, change FROM threads`
		}
		return s.each(query, nil, func(rows *sql.Rows) error {
			var id string
			var v index.Version
			err := rows.Scan(&id, &v.Edition, &v.Change)
			versions[id] = v
			return err
		})
	})
}
