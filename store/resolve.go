package store

import (
	"context"
	"errors"
	"fmt"
	"strings"
)

// ErrAmbiguous is wrapped by the error for a prefix that several threads have.
var ErrAmbiguous = errors.New("several threads match")

// Resolve returns the thread with the given id, or else the only one whose id
// begins with it. Otherwise its error wraps [ErrNotFound] or [ErrAmbiguous].
func Resolve(ctx context.Context, s Store, prefix string) (Thread, error) {
	const named = 5
	found, err := s.Thread(ctx, prefix)
	if !errors.Is(err, ErrNotFound) || prefix == "" {
		return found, err
	}
	var ids []string
	for t, err := range s.List(ctx, Query{Prefix: prefix}) {
		if err != nil {
			return Thread{}, err
		}
		if len(ids) == named {
			ids = append(ids, "and more")
			break
		}
		found = t
		ids = append(ids, t.ID)
	}
	switch len(ids) {
	case 0:
		return Thread{}, err
	case 1:
		return found, nil
	}
	return Thread{}, fmt.Errorf("%w %q: %s", ErrAmbiguous, prefix, strings.Join(ids, ", "))
}
