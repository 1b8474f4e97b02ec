package stall_test

import (
	"context"
	"errors"
	"iter"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/steno/steno"
	"github.com/steno/steno/cmd/steno/internal/stall"
	"github.com/steno/steno/envelope"
	"github.com/steno/steno/report"
	"github.com/steno/steno/store"
)

// A slowStore takes so long for each write, and for each of three reads.
type slowStore struct {
	store.Store
	write, read time.Duration
}

func take(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return ctx.Err()
}

func (s slowStore) Write(ctx context.Context, _ []envelope.Envelope) error { return take(ctx, s.write) }

func (s slowStore) History(ctx context.Context, _ string, _ int64) iter.Seq2[envelope.Envelope, error] {
	return func(yield func(envelope.Envelope, error) bool) {
		for seq := range int64(3) {
			if err := take(ctx, s.read); !yield(envelope.Envelope{Seq: seq}, err) || err != nil {
				return
			}
		}
	}
}

func TestOnlyTheStoreCanStall(t *testing.T) {
	const slow = 50 * time.Second
	for s, want := range map[slowStore]error{
		{write: slow, read: slow}: nil, {write: time.Hour}: steno.ErrStalled, {read: time.Hour}: steno.ErrStalled,
	} {
		synctest.Test(t, func(t *testing.T) {
			reader := steno.SinkFunc(func(ctx context.Context, _ []envelope.Envelope) error { return take(ctx, 24*time.Hour) })
			rec := steno.New(steno.Tee(stall.Guard(s, time.Minute), reader), &steno.Options{Emit: true, StallTimeout: -1})
			err := rec.Append(t.Context(), envelope.Envelope{Kind: envelope.SystemNote, ThreadID: "t"})
			if err = errors.Join(err, rec.Close(t.Context())); !errors.Is(err, want) {
				t.Errorf("%+v: got %v, want %v", s, err, want)
			}
		})
	}
}

func (s slowStore) Delete(ctx context.Context, _ string) error { return take(ctx, s.write) }

func (s slowStore) Thread(ctx context.Context, _ string) (store.Thread, error) {
	return store.Thread{}, take(ctx, s.read)
}

func (s slowStore) List(ctx context.Context, _ store.Query) iter.Seq2[store.Thread, error] {
	return func(yield func(store.Thread, error) bool) { yield(s.Thread(ctx, "")) }
}

func TestNoCommandWaitsForEverOrTakesSilenceForDamage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := stall.Guard(stall.Guard(slowStore{write: time.Hour, read: time.Hour}, time.Minute), time.Minute)
		_, resolve := store.Resolve(t.Context(), s, "t")
		_, list := report.List(t.Context(), s, report.ListOptions{})
		_, verify := report.Verify(t.Context(), s, []store.Thread{{ID: "t"}})
		for name, err := range map[string]error{"resolve": resolve, "list": list, "verify": verify, "delete": s.Delete(t.Context(), "t")} {
			if !errors.Is(err, steno.ErrStalled) || strings.Count(err.Error(), "did not answer") != 1 {
				t.Errorf("%s: got %v", name, err)
			}
		}
	})
}

type relayStore struct {
	slowStore
	store.Relay
}

func TestARelayStaysOneAndNoOtherBecomesOne(t *testing.T) {
	if _, ok := stall.Guard(slowStore{}, time.Minute).(store.Relay); ok {
		t.Error("a plain store became a relay")
	}
	synctest.Test(t, func(t *testing.T) {
		s := stall.Guard(stall.Guard(relayStore{slowStore: slowStore{write: time.Minute}}, time.Second), time.Hour)
		_, ok := s.(store.Relay)
		if err := s.Write(t.Context(), nil); !ok || err != nil {
			t.Errorf("guarded twice: relay %v, %v", ok, err)
		}
	})
}
