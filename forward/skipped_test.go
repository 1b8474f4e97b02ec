package forward_test

import (
	"testing"
	"testing/synctest"

	"github.com/steno/steno/envelope"
	"github.com/steno/steno/forward"
	"github.com/steno/steno/wirecompat"
)

func TestFlushWaitsForNoKindThatTheServerDrops(t *testing.T) {
	for last, older := range map[envelope.Kind]bool{envelope.TurnEnded: false, envelope.TokenUsage: true} {
		synctest.Test(t, func(t *testing.T) {
			server := &wirecompat.Server{Older: older}
			sink := forward.New(server, nil)
			batch := facts("th", 0, 3)
			batch[2].Kind = last
			must(t, sink.Write(t.Context(), batch))
			must(t, sink.Flush(t.Context()))

			// A restart takes the server back before what it dropped.
			server.Inject(wirecompat.Restart)
			must(t, sink.Write(t.Context(), facts("th", 3, 4)))
			must(t, sink.Flush(t.Context()))
			must(t, sink.Close())
			if got := server.Transcript("th"); len(got) != 3 || got[2].Seq != 3 {
				t.Errorf("after %s, the server has %+v", last, got)
			}
		})
	}
}

func TestAReroutedTurnDoesNotChangeThePositionsModel(t *testing.T) {
	sink := forward.New(&wirecompat.Server{}, nil)
	must(t, sink.Write(t.Context(), []envelope.Envelope{
		{ThreadID: "th", Seq: 0, Kind: envelope.SessionStarted, Model: "own"},
		{ThreadID: "th", Seq: 1, Kind: envelope.SystemNote, TurnID: "t", Note: envelope.NoteRerouted},
		{ThreadID: "th", Seq: 2, Kind: envelope.TokenUsage, TurnID: "t", Model: "other"},
	}))
	must(t, sink.Flush(t.Context()))
	if at, err := sink.Position(t.Context(), "th"); err != nil || at.Model != "own" {
		t.Errorf("got %+v, %v", at, err)
	}
	must(t, sink.Close())
}
