package steno_test

import (
	"bytes"
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/steno/steno/internal/testkit/corpus"
)

// A difference is a place in the envelopes of one kind.
type difference struct{ kind, path string }

// allowedDifferences are the places where the C# mapper has null or no such key,
// and the contract gives a value. docs/contract.md lists them.
var allowedDifferences = []difference{
	{"tool_call", "tool_input_json.changes.kind"},
	{"tool_call", "tool_input_json.changes.move_path"},
	{"token_usage", "timestamp_iso"},
	{"plan", "timestamp_iso"},
}

// TestReferenceEnvelopesHaveTheirEquals finds each envelope of the C# mapper in
// steno's transcript, in order and equal on the contract's 25 members but seq.
func TestReferenceEnvelopesHaveTheirEquals(t *testing.T) {
	paths, err := filepath.Glob("testdata/reference/*.jsonl")
	if err != nil || len(paths) < 17 {
		t.Fatalf("found %d reference files, want at least 17 (%v)", len(paths), err)
	}
	used := map[difference]int{}
	ran, matched := 0, 0
	for _, path := range paths {
		name := strings.TrimSuffix(filepath.Base(path), ".jsonl")
		t.Run(name, func(t *testing.T) {
			ran++
			reference, err := os.ReadFile(path)
			if err != nil || len(reference) == 0 {
				t.Fatalf("%s is empty or unreadable (%v)", path, err)
			}
			out, _ := replayRecording(t, corpus.Get(t, "0.147.0/"+name), false)
			rest := memberValues(t, out)
			for i, want := range memberValues(t, reference) {
				if len(want) != 24 {
					t.Fatalf("line %d has %d members beside seq, want 24", i+1, len(want))
				}
				// What steno adds between them is of another kind or another item.
				at := slices.IndexFunc(rest, func(e map[string]any) bool {
					return e["kind"] == want["kind"] && e["item_id"] == want["item_id"]
				})
				if at < 0 {
					t.Fatalf("line %d has no equal after that of the line before: %v", i+1, want)
				}
				got := rest[at]
				rest = rest[at+1:]
				maps.DeleteFunc(got, func(member string, _ any) bool { _, ok := want[member]; return !ok })
				for _, allowed := range allowedDifferences {
					if want["kind"] == allowed.kind {
						used[allowed] += fillGaps(want, got, strings.Split(allowed.path, "."))
					}
				}
				if diff := cmp.Diff(want, got); diff != "" {
					t.Errorf("line %d differs (-C# +steno):\n%s", i+1, diff)
				}
				matched++
			}
		})
	}
	t.Logf("compared %d envelopes; allowed differences: %v", matched, used)
	for _, allowed := range allowedDifferences {
		if ran == len(paths) && used[allowed] == 0 {
			t.Errorf("%v is allowed to differ, and never does", allowed)
		}
	}
}

// memberValues decodes envelopes without their seq, and the JSON in their tool members.
func memberValues(t *testing.T, jsonl []byte) (envs []map[string]any) {
	t.Helper()
	for line := range bytes.Lines(jsonl) {
		e, ok := jsonValue(line).(map[string]any)
		if !ok {
			t.Fatalf("not a JSON object: %s", line)
		}
		delete(e, "seq")
		for _, member := range []string{"tool_input_json", "tool_result"} {
			if text, ok := e[member].(string); ok {
				switch v := jsonValue([]byte(text)); v.(type) {
				case map[string]any, []any:
					e[member] = v
				}
			}
		}
		envs = append(envs, e)
	}
	return envs
}

// jsonValue decodes data with its numbers exact, or returns nil if it is not JSON.
func jsonValue(data []byte) (v any) {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	if !json.Valid(data) || decoder.Decode(&v) != nil {
		return nil
	}
	return v
}

// fillGaps gives want the value that got has at path, wherever want has null or
// no such key, and returns how often. A path passes through each element of an array.
func fillGaps(want, got any, path []string) (filled int) {
	switch want := want.(type) {
	case []any:
		got, _ := got.([]any)
		for i := range min(len(want), len(got)) {
			filled += fillGaps(want[i], got[i], path)
		}
	case map[string]any:
		got, _ := got.(map[string]any)
		if len(path) > 1 {
			return fillGaps(want[path[0]], got[path[0]], path[1:])
		}
		if want[path[0]] == nil && got[path[0]] != nil {
			want[path[0]] = got[path[0]]
			return 1
		}
	}
	return filled
}
