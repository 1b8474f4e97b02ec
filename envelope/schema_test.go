package envelope_test

import (
	"bytes"
	"maps"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/steno/steno"
	"github.com/steno/steno/envelope"
	"github.com/steno/steno/internal/capture"
	"github.com/steno/steno/internal/testkit/corpus"
	"github.com/steno/steno/wirecompat"
)

func compileSchema(t *testing.T) *jsonschema.Schema {
	t.Helper()
	c := jsonschema.NewCompiler()
	c.AssertContent()
	schema, err := c.Compile("envelope.schema.json")
	if err != nil {
		t.Fatal(err)
	}
	return schema
}

func schemaInstance(t *testing.T, line []byte) map[string]any {
	t.Helper()
	v, err := jsonschema.UnmarshalJSON(bytes.NewReader(line))
	if err != nil {
		t.Fatal(err)
	}
	return v.(map[string]any)
}

func TestCorpusFitsTheSchemaAndTheMirror(t *testing.T) {
	schema, lanes := compileSchema(t), map[any]int{}
	for _, r := range corpus.All(t) {
		c := capture.Capture{Stream: capture.File{Name: r.Name, Reader: bytes.NewReader(r.Stream(t))}}
		if client := r.Client(t); client != nil {
			c.Client = capture.File{Name: r.Name, Reader: bytes.NewReader(client)}
		}
		var out bytes.Buffer
		if _, err := capture.Replay(t.Context(), c, steno.JSONLines(&out), steno.Options{}); err != nil {
			t.Fatal(err)
		}
		if err := wirecompat.CheckLines(out.Bytes()); err != nil && out.Len() > 0 {
			t.Errorf("%s: %v", r.Name, err)
		}
		for line := range bytes.Lines(out.Bytes()) {
			e := schemaInstance(t, line)
			if err := schema.Validate(e); err != nil {
				t.Fatalf("%s: %v\n%.500s", r.Name, err, line)
			}
			details, _ := e["details"].(map[string]any)
			requireDescribed(t, schema, e)
			requireDescribed(t, schema.Properties["details"], details)
			lanes[e["ephemeral"]]++
		}
	}
	if t.Logf("%d canonical, %d ephemeral", lanes[false], lanes[true]); len(lanes) != 2 {
		t.Error("the corpus lacks a lane")
	}
}

// requireDescribed is for steno's own output: the schema allows unknown members.
func requireDescribed(t *testing.T, schema *jsonschema.Schema, object map[string]any) {
	t.Helper()
	for name := range object {
		if schema.Properties[name] == nil {
			t.Fatalf("the schema does not describe %q", name)
		}
	}
}

func TestSchemaRejectsWrongEnvelopes(t *testing.T) {
	schema := compileSchema(t)
	line, err := envelope.Envelope{Seq: 1, Kind: envelope.ToolCall, ThreadID: "th", Key: "k"}.MarshalJSON()
	if err != nil {
		t.Fatal(err)
	}
	for change, valid := range map[string]bool{
		`{}`: true, `{"kind":"from_the_future","more":1}`: true, `{"ephemeral":true,"seq":0}`: true,
		`{"contract_version":2}`: false, `{"seq":-1}`: false, `{"seq":"1"}`: false, `{"kind":null}`: false,
		`{"text":1}`: false, `{"tool_is_error":null}`: false, `{"ephemeral":true}`: false,
		`{"tool_input_json":{}}`: false, `{"tool_input_json":"[]"}`: false, `{"tool_input_json":"{"}`: false,
		`{"timestamp_iso":"2026-01-02T15:04:05Z"}`: false, `{"usage_input_tokens":1.5}`: false,
		`{"kind":"token_usage"}`: false, `{"kind":"session_started"}`: false, `{"thread_id":""}`: false,
		`{"tool_kind":"shell"}`: false, `{"details":{"exit_code":"1"}}`: false,
	} {
		e := schemaInstance(t, line)
		maps.Copy(e, schemaInstance(t, []byte(change)))
		if err := schema.Validate(e); (err == nil) != valid {
			t.Errorf("with %s: got %v, want valid = %t", change, err, valid)
		}
	}
	for name := range schemaInstance(t, line) {
		e := schemaInstance(t, line)
		if delete(e, name); schema.Validate(e) == nil {
			t.Errorf("an envelope without %s is valid", name)
		}
	}
}
