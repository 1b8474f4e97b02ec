package envelope_test

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/steno/steno/envelope"
)

func Example() {
	var e envelope.Envelope
	if err := json.Unmarshal([]byte(`{"kind":"tool_result","tool_result":"","details":{"exit_code":2}}`), &e); err != nil {
		panic(err)
	}
	fmt.Printf("%s %q, exit %d\n", e.Kind, e.ToolResult, *e.Detail().ExitCode)
	fmt.Println("has a result:", e.Has(envelope.MemberToolResult), "has text:", e.Has(envelope.MemberText))
	// Output:
	// tool_result "", exit 2
	// has a result: true has text: false
}

func TestTheLineOfTheContract(t *testing.T) {
	const want = `{"contract_version":1,"seq":0,"kind":"assistant_text","text":"word ","thinking_encrypted":false,` +
		`"tool_call_id":null,"tool_name":null,"tool_input_json":null,"tool_result":null,"tool_is_error":false,"model":null,` +
		`"cwd":null,"raw_session_id":null,"session_mode":null,"end_reason":null,"context_used_tokens":null,` +
		`"context_window_tokens":null,"timestamp_iso":"2026-01-02T02:04:05.1234567+00:00","ephemeral":true,"item_id":"msg_1",` +
		`"usage_input_tokens":null,"usage_cached_input_tokens":null,"usage_cache_write_input_tokens":null,` +
		`"usage_output_tokens":null,"usage_reasoning_tokens":null}`
	got, err := json.Marshal(envelope.AcpEventEnvelope{
		Kind: envelope.AssistantText, Text: "word ", Ephemeral: true, ItemID: "msg_1",
		Time: time.Date(2026, 1, 2, 3, 4, 5, 123456789, time.FixedZone("", 3600)),
	})
	if diff := cmp.Diff(want, string(got)); err != nil || diff != "" {
		t.Error(err, diff)
	}
}

// full has a different value in every field, so that one added later is covered.
func full() (e envelope.Envelope) {
	for field, value := range reflect.ValueOf(&e).Elem().Fields() {
		switch value.Kind() {
		case reflect.String:
			value.SetString(field.Name + " \"é\n")
		case reflect.Int64:
			value.SetInt(int64(field.Index[0] + 1))
		case reflect.Bool:
			value.SetBool(true)
		}
	}
	e.Time = time.Date(2026, 1, 2, 3, 4, 5, 600, time.UTC)
	e.Details, e.Unknown = json.RawMessage(`{"a":[1]}`), json.RawMessage(`{"z":null,"later":{"b":""}}`)
	return e
}

func roundTrip(t *testing.T, e envelope.Envelope) (line []byte) {
	t.Helper()
	line, err := e.AppendJSON(nil)
	if err != nil {
		t.Fatal(err)
	}
	var back envelope.Envelope
	if err := json.Unmarshal(line, &back); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(e, back); diff != "" {
		t.Errorf("%s\n%s", line, diff)
	}
	return line
}

func TestEveryFieldRoundTrips(t *testing.T) { roundTrip(t, full()) }

func TestEmptyAndNullStayApart(t *testing.T) {
	nulls := strings.Count(string(roundTrip(t, envelope.Envelope{})), "null")
	for m := envelope.MemberText; m <= envelope.MemberReasoningTokens; m <<= 1 {
		var e envelope.Envelope
		had := e.Has(m)
		e.Keep(m)
		if line := roundTrip(t, e); had || !e.Has(m) || strings.Count(string(line), "null") != nulls-1 {
			t.Errorf("member %#x: %s", m, line)
		}
	}
}

func TestBadJSONIsRefused(t *testing.T) {
	for line, want := range map[string]string{
		`[]`:                        "not a JSON object",
		`{"seq":"1"}`:               `"seq": "1" is not an integer`,
		`{"text":5}`:                `"text": 5 is not a string`,
		`{"partial":1}`:             "not a boolean",
		`{"details":[]}`:            "not an object",
		`{"timestamp_iso":"today"}`: "not an RFC 3339 time",
		`{"contract_version":2}`:    "contract version",
	} {
		if err := new(envelope.Envelope).UnmarshalJSON([]byte(line)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", line, err, want)
		}
	}
	for _, e := range []envelope.Envelope{{Details: []byte(`{`)}, {Unknown: []byte(`1`)}, {Unknown: []byte(`{"seq":1}`)}} {
		if line, err := e.AppendJSON(nil); err == nil {
			t.Errorf("encoded as %s", line)
		}
	}
}

func FuzzDecodedEnvelopeRoundTrips(f *testing.F) {
	line, _ := full().MarshalJSON()
	f.Add(line)
	f.Add([]byte("{ \"te\\u0078t\" : \"\\ud83d\", \"x\" : [ 1, \"\xff\" ], \"details\": {\n} }"))
	f.Fuzz(func(t *testing.T, line []byte) {
		var e envelope.Envelope
		if e.UnmarshalJSON(line) == nil {
			roundTrip(t, e)
		}
	})
}

func BenchmarkAppendJSON(b *testing.B) {
	e, line := full(), make([]byte, 0, 4096)
	b.ReportAllocs()
	for b.Loop() {
		line, _ = e.AppendJSON(line[:0])
	}
}
