package schema

import (
	"bytes"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/tidwall/gjson"

	"github.com/steno/steno/envelope"
	"github.com/steno/steno/internal/testkit/corpus"
	"github.com/steno/steno/mapper"
)

// cases are messages that no recording has. Each is played into a running turn.
// "want" sums up the envelopes, and "only" names the one version that a case is for.
func cases() []gjson.Result {
	return gjson.ParseBytes(must(os.ReadFile("testdata/cases.json"))).Array()
}

func TestCasesAreValid(t *testing.T) {
	for _, version := range versions {
		compiler := jsonschema.NewCompiler()
		if err := compiler.AddResource("codex.json", must(jsonschema.UnmarshalJSON(bytes.NewReader(pinned(version))))); err != nil {
			t.Fatal(err)
		}
		validators := map[bool]*jsonschema.Schema{
			false: must(compiler.Compile("codex.json#/definitions/ServerNotification")),
			true:  must(compiler.Compile("codex.json#/definitions/ServerRequest")),
		}
		for _, c := range cases() {
			if only := c.Get("only").Str; only != "" && only != version {
				continue
			}
			for _, message := range c.Get("messages").Array() {
				if err := validators[message.Get("id").Exists()].Validate(must(jsonschema.UnmarshalJSON(strings.NewReader(message.Raw)))); err != nil {
					t.Errorf("%s, %s: %.2000v", version, c.Get("name"), err)
				}
			}
		}
	}
}

func TestCasesMap(t *testing.T) {
	for _, c := range cases() {
		t.Run(c.Get("name").Str, func(t *testing.T) {
			m := mapper.New(nil)
			must(m.Notified("turn/started", []byte(`{"threadId":"th","turn":{"id":"tu"}}`)))
			var got []string
			for _, message := range c.Get("messages").Array() {
				for _, e := range must(m.Received([]byte(message.Raw))) {
					got = append(got, summary(e))
				}
			}
			if diff := cmp.Diff(texts(c.Get("want").Value()), got); diff != "" {
				t.Errorf("envelopes (-want +got):\n%s", diff)
			}
			if diff := cmp.Diff(mapper.Drift{}, m.Drift()); diff != "" {
				t.Errorf("drift:\n%s", diff)
			}
		})
	}
}

func summary(e envelope.Envelope) string {
	parts := []string{string(e.Kind), string(e.Note), string(e.EndReason), e.ToolCallID, e.ToolName, e.ToolInputJSON, e.ToolResult, e.Text}
	if e.ToolIsError {
		parts = append(parts, "error")
	}
	if e.Ephemeral {
		parts = append(parts, "ephemeral")
	}
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), " | ")
}

func TestEveryRowHasARecordingOrACase(t *testing.T) {
	seen := map[string]bool{}
	note := func(message gjson.Result) {
		method := message.Get("method").Str
		seen[method] = true
		if method == "item/completed" {
			seen[message.Get("params.item.type").Str] = true
		}
	}
	for _, r := range corpus.All(t) {
		if r.Real() {
			for line := range bytes.Lines(append(r.Stream(t), r.Client(t)...)) {
				note(gjson.ParseBytes(line))
			}
		}
	}
	for _, c := range cases() {
		for _, message := range c.Get("messages").Array() {
			note(message)
		}
	}
	for _, row := range mapper.Vocabulary() {
		if !seen[row.Name] {
			t.Errorf("%s %s is in no recording; add a case to testdata/cases.json", row.Sort, row.Name)
		}
	}
}
