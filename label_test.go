package steno_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/steno/steno"
	"github.com/steno/steno/envelope"
	"github.com/steno/steno/store"
)

func TestLabelsAreSetOnceAndInherited(t *testing.T) {
	type labels = map[string]string
	start := func(id, parent string, fork bool) envelope.Envelope {
		e := envelope.Envelope{Kind: envelope.SessionStarted, ThreadID: id, ParentThreadID: parent}
		e.SetDetail(envelope.Detail{Fork: fork})
		return e
	}
	var sink archive
	ctx, opts := t.Context(), &steno.Options{Emit: true, Labels: labels{"host": "h", "tenant": "none"}}
	rec := steno.New(&sink, opts)
	noError(t,
		rec.Append(ctx, start("parent", "", false), start("sub", "parent", false), start("early fork", "parent", true)),
		rec.Label(ctx, "parent", labels{"tenant": "acme"}),
		rec.Close(ctx))
	stored := len(sink.envelopes)

	rec = steno.New(&sink, opts)
	noError(t, rec.Append(ctx, start("sub", "parent", false)), rec.Label(ctx, "sub", labels{"tenant": "acme"}), rec.Flush(ctx))
	if len(sink.envelopes) != stored {
		t.Errorf("labels that were there gave %+v", sink.envelopes[stored:])
	}
	noError(t, rec.Append(ctx, start("fork", "parent", true)), rec.Label(ctx, "parent", labels{"host": ""}), rec.Close(ctx))

	for id, want := range map[string]labels{
		"parent": {"tenant": "acme"}, "sub": {"tenant": "acme"},
		"early fork": {"host": "h", "tenant": "none"}, "fork": {"host": "h", "tenant": "acme"},
	} {
		var summary store.Thread
		for _, e := range sink.thread(id) {
			summary.Add(e)
		}
		if diff := cmp.Diff(want, summary.Labels); diff != "" {
			t.Errorf("%s (-want +got):\n%s", id, diff)
		}
	}
	for _, unfit := range []labels{{"a b": "c"}, {"": "c"}, {"a": "two\nlines"}, {"a": strings.Repeat("x", 257)}} {
		if steno.CheckLabels(unfit) == nil {
			t.Errorf("%q passes", unfit)
		}
	}
}
