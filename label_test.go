package steno_test

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/steno/steno"
	"github.com/steno/steno/envelope"
	"github.com/steno/steno/store"
	"github.com/steno/steno/store/sqlite"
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
		if diff := cmp.Diff(want, labelsOf(sink.thread(id))); diff != "" {
			t.Errorf("%s (-want +got):\n%s", id, diff)
		}
	}
	for _, unfit := range []labels{{"a b": "c"}, {"": "c"}, {"a": "two\nlines"}, {"a": strings.Repeat("x", 257)}} {
		if steno.CheckLabels(unfit) == nil {
			t.Errorf("%q passes", unfit)
		}
	}
}

func labelsOf(transcript []envelope.Envelope) map[string]string {
	var summary store.Thread
	for _, e := range transcript {
		summary.Add(e)
	}
	return summary.Labels
}

func TestAnOlderCopyOfAThreadDoesNotUndoItsLabels(t *testing.T) {
	var original, merged archive
	ctx := t.Context()
	rec := steno.New(&original, &steno.Options{Emit: true})
	noError(t, rec.Label(ctx, "th", map[string]string{"tenant": "old"}), rec.Flush(ctx))
	backup := slices.Clone(original.envelopes)
	backup[1].Time = backup[1].Time.Add(-time.Second)
	noError(t, rec.Label(ctx, "th", map[string]string{"tenant": "new"}), rec.Close(ctx))

	for _, copied := range [][]envelope.Envelope{original.envelopes, backup} {
		rec = steno.New(&merged, &steno.Options{Emit: true, Offline: true})
		noError(t, rec.Append(ctx, copied...), rec.Close(ctx))
	}
	if len(merged.envelopes) != len(original.envelopes) || labelsOf(merged.envelopes)["tenant"] != "new" {
		t.Errorf("got %+v", merged.envelopes)
	}
}

func TestAThreadThatIsRemovedWhileInUseKeepsItsLabels(t *testing.T) {
	ctx := t.Context()
	db, err := sqlite.Open(ctx, filepath.Join(t.TempDir(), "steno.db"), nil)
	noError(t, err)
	defer db.Close()
	rec := steno.New(db, &steno.Options{Emit: true})
	noError(t, rec.Label(ctx, "th", map[string]string{"tenant": "acme"}), rec.Flush(ctx), db.Delete(ctx, "th"))
	noError(t, rec.Append(ctx, envelope.Envelope{Kind: envelope.TokenUsage, ThreadID: "th", InputTokens: 5}), rec.Close(ctx))
	if got, err := db.Thread(ctx, "th"); got.Labels["tenant"] != "acme" || got.Tokens.Input != 5 {
		t.Errorf("got %+v, %v", got, err)
	}
}
