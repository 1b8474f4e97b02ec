package stall_test

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/steno/steno/cmd/steno/internal/stall"
	"github.com/steno/steno/store"
)

// A slowEraser needs several calls of Delete to erase its thread.
type slowEraser struct {
	store.Store
	callsLeft int
}

func (s *slowEraser) Delete(ctx context.Context, _ string) error {
	if s.callsLeft == 0 {
		return store.ErrNotFound
	}
	s.callsLeft--
	<-ctx.Done()
	return errors.Join(store.ErrNotErased, ctx.Err())
}

func (*slowEraser) Thread(context.Context, string) (store.Thread, error) {
	return store.Thread{}, store.ErrNotFound
}

func TestALongErasureIsNoStall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := &slowEraser{callsLeft: 3}
		if err := stall.Guard(s, time.Second).Delete(t.Context(), "a"); err != nil || s.callsLeft > 0 {
			t.Errorf("got %v, with %d calls left", err, s.callsLeft)
		}
	})
}
