package history

import (
	"context"
	"encoding/json"
	"io"
	"io/fs"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/klauspost/compress/zstd"
)

func TestEarlierFilesAreFoundOnAWindowsServer(t *testing.T) {
	const day = "C:/home/sessions/2026/01/02"
	folders := map[any]string{
		"C:/home/sessions":         `{"fileName":"2026","isDirectory":true}`,
		"C:/home/sessions/2026":    `{"fileName":"01","isDirectory":true}`,
		"C:/home/sessions/2026/01": `{"fileName":"02","isDirectory":true}`,
		day:                        `{"fileName":"rollout-T_2.jsonl"},{"fileName":"rollout-T_1.jsonl"},{"fileName":"rollout-T.jsonl"}`,
	}
	call := func(_ context.Context, _ string, params, result any) error {
		return json.Unmarshal([]byte(`{"entries":[`+folders[params.(object)["path"]]+`]}`), result)
	}
	for _, drive := range []string{`C:`, `\\?\C:`} {
		thread := Thread{ID: "T", Path: drive + `\home\sessions\2026\01\02\rollout-T_2.jsonl`}
		if diff := cmp.Diff([]string{day + "/rollout-T.jsonl", day + "/rollout-T_1.jsonl"}, thread.earlier(t.Context(), call)); diff != "" {
			t.Errorf("%s (-want +got):\n%s", thread.Path, diff)
		}
	}
}

func TestEarlierFilesMayBeCompressed(t *testing.T) {
	const day = "/home/sessions/2026/01/02"
	files := map[any][]byte{
		day + "/rollout-T.jsonl.zst":   zstd.EncodeTo(nil, []byte("first")),
		day + "/rollout-T_1.jsonl":     []byte("second"),
		day + "/rollout-T_2.jsonl.zst": zstd.EncodeTo(nil, []byte("third")),
	}
	call := func(_ context.Context, method string, params, result any) error {
		name := params.(object)["path"].(string)
		var entries []object
		for file := range files {
			next, _, deeper := strings.Cut(strings.TrimPrefix(file.(string), name+"/"), "/")
			entries = append(entries, object{"fileName": next, "isDirectory": deeper})
		}
		if method == "fs/readFile" && files[name] == nil {
			return fs.ErrNotExist
		}
		data, _ := json.Marshal(object{"entries": entries, "dataBase64": files[name]})
		return json.Unmarshal(data, result)
	}
	thread := Thread{ID: "T", Path: day + "/rollout-T_2.jsonl"}
	joined, err := thread.rollout(t.Context(), call)
	if err != nil {
		t.Fatal(err)
	}
	if got, err := io.ReadAll(joined); string(got) != "first\nsecond\nthird" {
		t.Errorf("got %q, %v", got, err)
	}
}
