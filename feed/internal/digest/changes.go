package digest

import (
	"context"
	"encoding/json"

	"github.com/steno/steno/store"
	"github.com/steno/steno/transcript"
)

// The bounds of a list of changes.
const (
	maxChanges   = 2000
	maxDiffBytes = 4 << 20
)

// A Change is what one patch did to one file.
type Change struct {
	// Seq is that of the patch's call.
	Seq      int64  `json:"seq"`
	Path     string `json:"path"`
	Kind     string `json:"kind"`
	MovePath string `json:"move_path,omitempty"`
	Diff     string `json:"diff"`
	// Omitted reports that there was no room for Diff.
	Omitted bool `json:"omitted,omitempty"`
}

// Changes are a thread's first changes to files, in order, and the number of all.
type Changes struct {
	Changes []Change `json:"changes"`
	Count   int      `json:"count"`
}

// ReadChanges returns what a thread's patches did. Those of a turn that was taken back
// count, since that does not undo them.
func ReadChanges(ctx context.Context, s store.Store, threadID string) (*Changes, error) {
	all := &Changes{Changes: []Change{}}
	room := maxDiffBytes
	_, err := fold(ctx, s, threadID, func(item *transcript.Item) {
		for _, change := range changesOf(item) {
			all.Count++
			if all.Count > maxChanges {
				continue
			}
			if len(change.Diff) > room {
				change.Diff = ""
				change.Omitted = true
			}
			room -= len(change.Diff)
			all.Changes = append(all.Changes, change)
		}
	})
	return all, err
}

// changesOf returns the changes of a patch that has succeeded, and none for any other item.
func changesOf(item *transcript.Item) []Change {
	if item.Envelope.ToolName != "apply_patch" || item.Result == nil || item.Result.ToolIsError || item.Result.Partial {
		return nil
	}
	var patch Changes
	if json.Unmarshal([]byte(item.Envelope.ToolInputJSON), &patch) != nil {
		return nil
	}
	for i := range patch.Changes {
		patch.Changes[i].Seq = item.Envelope.Seq
	}
	return patch.Changes
}
