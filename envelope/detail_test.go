package envelope_test

import (
	"encoding/json"
	"reflect"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/steno/steno/envelope"
	"github.com/steno/steno/usage"
)

func TestDetailsAreWhatTheirTagsSay(t *testing.T) {
	want := envelope.Detail{
		Agent: "codex", Resumed: true, Running: true, Fork: true,
		Attachments: []json.RawMessage{[]byte(`{"a":[1]}`), []byte(`"b"`)}, Phase: "p", Summary: "é\"\n",
		Steps:  []envelope.Step{{Step: "s", Status: "pending"}},
		Status: "failed", ExitCode: new(int64(0)), DurationMs: new(int64(7)), ChildThreadIDs: []string{"c", "d"},
		Total: &usage.Tokens{Input: 1, Cached: 2, CacheWrite: 3, Output: 4, Reasoning: 5, Total: 6}, ResponseID: "r",
		Reason: "why", Decision: "accept", WillRetry: true,
		Provider: "openai", ReasoningEffort: "high", ErrorCode: "other", HTTPStatus: new(int64(429)), Hook: "stop",
		Repository: "origin", Branch: "trunk", Commit: "abc", AgentRole: "explorer",
		ServiceTier: "flex", Of: "key", Attributed: &usage.Tokens{Input: 1},
		Unbilled: &usage.Tokens{Output: 8}, CacheWrite1h: 2, Labels: map[string]string{"tenant": "é", "gone": ""},
	}
	for field, value := range reflect.ValueOf(want).Fields() {
		if value.IsZero() {
			t.Errorf("the test leaves out %s", field.Name)
		}
	}
	var e envelope.Envelope
	e.SetDetail(want)
	if text, err := json.Marshal(want); string(text) != string(e.Details) {
		t.Errorf("SetDetail wrote %s, and encoding/json %s, %v", e.Details, text, err)
	}
	got := e.Detail()
	clear(e.Details)
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
	if e.SetDetail(envelope.Detail{}); e.Details != nil {
		t.Errorf("no detail is written as %s", e.Details)
	}
}

func TestADetailOfAnotherTypeIsLeftEmpty(t *testing.T) {
	for details, want := range map[string]envelope.Detail{
		` {"total":7,"exit_code":"x","phase":"p","new":{}} `: {Phase: "p"},
		`{"phase":"p"`: {},
		`[]`:           {},
	} {
		if diff := cmp.Diff(want, (&envelope.Envelope{Details: []byte(details)}).Detail()); diff != "" {
			t.Errorf("%s: %s", details, diff)
		}
	}
}
