package sqlite

import (
	"context"
	"database/sql"
)

// Bookmarks implements [store.Bookmarker].
func (s *Store) Bookmarks(ctx context.Context, owner string) (map[string][]byte, error) {
	marks := map[string][]byte{}
	err := s.do(ctx, func() error {
		if upgraded, err := s.upgraded(); !upgraded {
			return err
		}
		return s.each(`SELECT name, value FROM bookmarks WHERE owner = ?`, []any{owner}, func(rows *sql.Rows) error {
			var name string
			var value sql.RawBytes
			err := rows.Scan(&name, &value)
			marks[name] = append([]byte{}, value...)
			return err
		})
	})
	return marks, err
}

// SetBookmarks implements [store.Bookmarker], in one transaction.
func (s *Store) SetBookmarks(ctx context.Context, owner string, marks map[string][]byte) error {
	if len(marks) == 0 {
		return nil
	}
	return s.change(ctx, func(w *writer) error {
		for name, value := range marks {
			var err error
			if value == nil {
				err = w.exec(`DELETE FROM bookmarks WHERE owner = ? AND name = ?`, owner, name)
			} else {
				err = w.exec(`INSERT OR REPLACE INTO bookmarks (owner, name, value) VALUES (?, ?, coalesce(?, x''))`, owner, name, value)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}
