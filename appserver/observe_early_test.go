package appserver_test

import (
	"sync/atomic"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/steno/steno/appserver"
	"github.com/steno/steno/envelope"
	"github.com/steno/steno/internal/testenv"
)

func TestAnObserverWaitsForTheRolloutOfItsThread(t *testing.T) {
	t.Parallel()
	p := newPost(t, testenv.Codex(t, testenv.NewCodex))
	id := p.used(nil).ID()
	var reads atomic.Int64
	url := p.through(meddler{before: func(request gjson.Result) string {
		if request.Get("method").Str == "thread/read" && reads.Add(1) <= 2 {
			return `{"code":-32603,"message":"failed to read thread: rollout at rollout.jsonl is empty"}`
		}
		return ""
	}})
	all := observe(t, url, appserver.ObserveOptions{ThreadID: id}).awaitKind(id, envelope.TurnEnded, 1)
	if answers := all.kind(envelope.AssistantText); len(answers) != 1 || answers[0].Text != "Done." {
		t.Errorf("got the answers %+v", answers)
	}
}
