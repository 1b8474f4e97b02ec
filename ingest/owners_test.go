package ingest_test

import (
	"errors"
	"testing"

	"github.com/steno/steno/access"
	"github.com/steno/steno/envelope"
	"github.com/steno/steno/forward"
	"github.com/steno/steno/ingest"
	"github.com/steno/steno/store"
)

func TestAThreadCannotJoinAnotherTokensTree(t *testing.T) {
	srv, theirs, mine := newServer(t, ingest.Options{}), newStore(t), newStore(t)
	say(t, theirs, "theirs", "Hello.")
	check(t, forwardOnce(t, theirs, srv.client(t, access.Token{Name: "a", Write: true})))

	say(t, mine, "mine", "Hello.")
	fork := envelope.Envelope{ThreadID: "fork", Kind: envelope.SessionStarted, ParentThreadID: "theirs"}
	fork.SetDetail(envelope.Detail{Fork: true})
	check(t, mine.Write(t.Context(), []envelope.Envelope{
		fork,
		{ThreadID: "own child", Kind: envelope.SessionStarted, ParentThreadID: "mine"},
		{ThreadID: "foreign child", Kind: envelope.SessionStarted, ParentThreadID: "theirs"},
	}))
	if err := forwardOnce(t, mine, srv.client(t, access.Token{Name: "b", Write: true})); !errors.Is(err, forward.ErrRejected) {
		t.Errorf("got %v", err)
	}
	for id, want := range map[string]error{"fork": nil, "own child": nil, "foreign child": store.ErrNotFound} {
		if _, err := srv.store.Thread(t.Context(), id); !errors.Is(err, want) {
			t.Errorf("%s: got %v, want %v", id, err, want)
		}
	}
}
