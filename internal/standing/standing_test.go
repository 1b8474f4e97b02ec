package standing_test

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/steno/steno/envelope"
	"github.com/steno/steno/internal/standing"
	"github.com/steno/steno/usage"
)

func TestBilling(t *testing.T) {
	bill := func(second int64, turn, model string, total int64) envelope.Envelope {
		e := envelope.Envelope{Kind: envelope.TokenUsage, TurnID: turn, Model: model, InputTokens: 10, Time: time.Unix(second, 0)}
		if total > 0 {
			e.SetDetail(envelope.Detail{Total: &usage.Tokens{Input: total}})
		}
		return e
	}
	late := bill(1, "t0", "old", 5)
	late.Recovered = true
	reroute := envelope.Envelope{Kind: envelope.SystemNote, Note: envelope.NoteRerouted, TurnID: "t2"}
	at := func(total int64, model string) standing.Billing {
		return standing.Billing{Total: &usage.Tokens{Input: total}, Model: model}
	}
	sinceTotal := at(10, "a")
	sinceTotal.SinceTotal = usage.Tokens{Input: 10, Total: 10}

	for name, c := range map[string]struct {
		then []envelope.Envelope
		want standing.Billing
	}{
		"the latest bill counts":          {[]envelope.Envelope{bill(3, "t2", "b", 20)}, at(20, "b")},
		"a bill without a total is added": {[]envelope.Envelope{bill(3, "t2", "", 0)}, sinceTotal},
		"a reroute keeps the model":       {[]envelope.Envelope{reroute, bill(3, "t2", "b", 20)}, at(20, "a")},
		"a reroute ends with its turn":    {[]envelope.Envelope{reroute, bill(3, "t3", "b", 20)}, at(20, "b")},
		"a revert voids the total":        {[]envelope.Envelope{{Kind: envelope.TurnReverted}}, standing.Billing{Model: "a"}},
		"earlier history changes nothing": {[]envelope.Envelope{late}, at(10, "a")},
	} {
		var got standing.Billing
		for _, e := range append([]envelope.Envelope{bill(2, "t1", "a", 10)}, c.then...) {
			got.Add(&e, new(e.Detail()))
		}
		if diff := cmp.Diff(c.want, got, cmpopts.IgnoreUnexported(got), cmpopts.IgnoreFields(got, "TotalTime")); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

func TestLabelsAreMergedIntoACopy(t *testing.T) {
	before := map[string]string{"kept": "1", "changed": "1", "removed": "1"}
	got := standing.Labels(before, &envelope.Detail{Labels: map[string]string{"changed": "2", "removed": ""}})
	if diff := cmp.Diff(map[string]string{"kept": "1", "changed": "2"}, got); diff != "" || before["changed"] != "1" {
		t.Errorf("the first map is %v; (-want +got):\n%s", before, diff)
	}
}
