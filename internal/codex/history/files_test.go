package history

import (
	"context"
	"encoding/json"
	"testing"

	"github.com/google/go-cmp/cmp"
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
