package schema

import (
	"bytes"
	"encoding/json"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"

	"github.com/steno/steno/internal/testkit/testenv"
)

var versions = []string{testenv.OldCodex, testenv.NewCodex}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func pinnedDir(version string) string { return "codex-" + version[:strings.LastIndex(version, ".")] }

func pinned(version string) []byte {
	return must(os.ReadFile(filepath.Join(pinnedDir(version), bundleFile)))
}

func lines(lists ...[]Finding) (lines []string) {
	for _, f := range slices.Concat(lists...) {
		lines = append(lines, f.String())
	}
	return lines
}

func TestTheMapperAccountsForThePinnedSchemas(t *testing.T) {
	unused := maps.Clone(excuses)
	maps.DeleteFunc(unused, func(_ string, why excuse) bool { return why == experimental || why == stabilized })
	for _, version := range versions {
		report := must(Check(os.DirFS(pinnedDir(version))))
		for _, line := range lines(report.Breaking, report.New) {
			t.Errorf("%s: %s", version, line)
		}
		for _, f := range report.Unchecked {
			delete(unused, f.subject())
		}
	}
	if len(unused) > 0 {
		t.Errorf("no pinned schema needs these excuses: %v", unused)
	}
}

// edited returns the newer pinned schema with one value replaced, or removed if
// replacement is "". A step of path into an array names a method or a type.
func edited(t *testing.T, path, replacement string) fstest.MapFS {
	t.Helper()
	var root map[string]any
	if err := json.Unmarshal(pinned(testenv.NewCodex), &root); err != nil {
		t.Fatal(err)
	}
	steps := strings.Fields(path)
	at, last := root["definitions"], steps[len(steps)-1]
	for _, step := range steps[:len(steps)-1] {
		if list, ok := at.([]any); ok {
			at = list[slices.IndexFunc(list, func(v any) bool { return bytes.Contains(must(json.Marshal(v)), []byte(`"enum":["`+step+`"]`)) })]
		} else {
			at = at.(map[string]any)[step]
		}
	}
	if delete(at.(map[string]any), last); replacement != "" {
		at.(map[string]any)[last] = json.RawMessage(replacement)
	}
	return fstest.MapFS{bundleFile: {Data: must(json.Marshal(root))}}
}

func TestChanges(t *testing.T) {
	const command, gone = "v2 ThreadItem oneOf commandExecution properties ", ": removed or renamed"
	for _, test := range []struct {
		path, replacement string
		breaking, news    []string
	}{
		{path: command + "processId"},
		{path: command + "colour", replacement: `{"type":"string"}`},
		{path: command + "aggregatedOutput", breaking: []string{"item type commandExecution aggregatedOutput" + gone}},
		{path: command + "id", breaking: []string{"item type commandExecution id" + gone}},
		{command + "exitCode", `{"type":["integer","string","null"]}`, []string{"item type commandExecution exitCode: retyped from integer to integer or string"}, nil},
		{command + "cwd", `true`, []string{"item type commandExecution cwd: retyped from string to any type"}, nil},
		{command + "cwd", `{"type":"null"}`, []string{"item type commandExecution cwd: retyped from string to null"}, nil},
		{command + "type", `{"type":"string","const":"shell"}`, []string{"item type commandExecution" + gone}, []string{"item type shell: new; steno keeps it as a tool call"}},
		{"v2 ThreadItem oneOf reasoning properties summary items", `{"type":"object"}`, []string{"item type reasoning summary[]: retyped from string to object"}, nil},
		{"v2 ThreadItem oneOf imageGeneration properties failure", "", []string{"item type imageGeneration failure" + gone}, nil},
		{"v2 UserInput oneOf text properties text", "", []string{
			"item type userMessage content[].text" + gone,
			"client request turn/start params.input[].text" + gone, "client request turn/steer params.input[].text" + gone,
		}, nil},
		{"v2 UserInput oneOf text properties type enum", `["words"]`, []string{
			"item type userMessage content[].type=text" + gone,
			"client request turn/start params.input[].type=text" + gone, "client request turn/steer params.input[].type=text" + gone,
		}, nil},
		{"v2 WebSearchAction oneOf openPage properties type enum", `["open"]`, []string{"item type webSearch action.type=openPage" + gone}, nil},
		{"v2 AgentMessageDeltaNotification properties delta", `{"type":"array"}`, []string{"notification item/agentMessage/delta params.delta: retyped from string to array"}, nil},
		{"v2 ReasoningTextDeltaNotification properties contentIndex", "", []string{"notification item/reasoning/textDelta params.contentIndex" + gone}, nil},
		{"v2 RawResponseCompletedNotification properties usage", "", []string{"notification rawResponse/completed params.usage" + gone}, nil},
		{"v2 TurnStartParams properties collaborationMode", "", []string{"client request turn/start params.collaborationMode" + gone}, nil},
		{"v2 ThreadResumeResponse properties model", "", []string{"client request thread/resume result.model" + gone}, nil},
		{"v2 ThreadForkResponse", "", []string{"client request thread/fork result: its definition ThreadForkResponse is removed or renamed"}, nil},
		{"FileChangeRequestApprovalResponse properties decision", "", []string{"server request item/fileChange/requestApproval result.decision" + gone}, nil},
		{"ClientRequest oneOf thread/turns/list properties method enum", `["turns"]`, []string{"client request thread/turns/list" + gone}, nil},
		{"ClientNotification oneOf initialized properties method enum", `["ready"]`, []string{"client notification initialized" + gone}, nil},
		{"v2 TurnSteerParams properties expectedTurnId", "", []string{"client request turn/steer params.expectedTurnId" + gone}, nil},
		{"v2 ThreadLoadedListResponse properties data items", `{"type":"object"}`, []string{"client request thread/loaded/list result.data[]: retyped from string to object"}, nil},
		{"v2 FsReadFileResponse properties dataBase64", "", []string{"client request fs/readFile result.dataBase64" + gone}, nil},
		{"v2 FsReadFileParams required", `["path","offset"]`, []string{"client request fs/readFile params.offset: required, and steno does not send it"}, nil},
		{"v2 ThreadStatusChangedNotification properties status", "", []string{"notification thread/status/changed params.status" + gone}, nil},
		{"ServerNotification properties emittedAtMs", "", []string{"frame ServerNotification emittedAtMs" + gone}, nil},
		{"ServerNotification oneOf thread/reverted properties method enum", `["thread/undone"]`, []string{"notification thread/reverted" + gone}, []string{"notification thread/undone: new; steno leaves it out"}},
		{"ServerRequest oneOf item/tool/call properties method enum", `["item/tool/run"]`, nil, []string{"server request item/tool/run: new; steno leaves it out"}},
	} {
		t.Run(test.path, func(t *testing.T) {
			t.Parallel()
			report := must(Check(edited(t, test.path, test.replacement)))
			if diff := cmp.Diff([][]string{test.breaking, test.news}, [][]string{lines(report.Breaking), lines(report.New)}); diff != "" {
				t.Errorf("breaking and new (-want +got):\n%s", diff)
			}
		})
	}
}

func TestABrokenSchemaGetsNoVerdict(t *testing.T) {
	for want, fsys := range map[string]fstest.MapFS{
		"found neither ServerNotification.json": {},
		"lists no method":                       {"ServerNotification.json": {Data: []byte(`[]`)}},
		bundleFile + " is not JSON":             {bundleFile: {Data: pinned(testenv.NewCodex)[:999]}},
		`v2/ThreadItem" leads to no definition`: edited(t, "v2 ThreadItem", ""),
		`v2/TurnStatus" leads to no definition`: edited(t, "v2 TurnStatus", `{"$ref":"#/definitions/v2/TurnStatus"}`),
	} {
		if report, err := Check(fsys); report != nil || err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, %v; want an error with %q", report, err, want)
		}
	}
	if _, err := Check(fstest.MapFS{}); !errors.Is(err, ErrNoSchema) {
		t.Errorf("an empty folder: got %v, want ErrNoSchema", err)
	}
}
