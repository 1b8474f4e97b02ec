package forward_test

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/steno/steno/envelope"
	"github.com/steno/steno/forward"
	"github.com/steno/steno/stenotest"
	"github.com/steno/steno/wirecompat"
)

func TestKeepsTheContractOfASink(t *testing.T) {
	stenotest.CheckSink(t, func(t *testing.T) stenotest.Destination {
		server := &wirecompat.Server{PersistLag: 1}
		var stalled atomic.Bool
		sink := forward.New(forward.TransportFunc(func(ctx context.Context, id string, batch []byte) ([]byte, error) {
			if stalled.Load() {
				return nil, wirecompat.ErrLost
			}
			return server.Send(ctx, id, batch)
		}), nil)
		t.Cleanup(func() { _ = sink.Close() })
		return stenotest.Destination{
			Sink: sink,
			Read: func(id string) ([]envelope.Envelope, error) {
				records := append(server.Transcript(id), server.Skipped(id)...)
				slices.SortFunc(records, func(a, b wirecompat.Record) int { return cmp.Compare(a.Seq, b.Seq) })
				envs := make([]envelope.Envelope, len(records))
				for i, r := range records {
					if err := json.Unmarshal(r.Raw, &envs[i]); err != nil {
						return nil, err
					}
				}
				return envs, nil
			},
			Stall: func() func() {
				stalled.Store(true)
				return func() { stalled.Store(false) }
			},
		}
	})
}
