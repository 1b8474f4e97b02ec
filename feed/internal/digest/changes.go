package digest

import (
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/steno/steno/envelope"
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

// ReadChanges returns what the patches in a thread's transcript did, so none of a turn that
// was taken back.
func ReadChanges(ctx context.Context, s store.Store, threadID string) (*Changes, error) {
	// Which turns stand is known only at the end, and the others must not use up the room.
	outline, err := fold(ctx, s, threadID, func(*transcript.Item) {})
	if err != nil {
		return nil, err
	}
	reverted := revertedIDs(outline)
	all := &Changes{Changes: []Change{}}
	room := maxDiffBytes
	_, err = fold(ctx, s, threadID, func(item *transcript.Item) {
		if slices.Contains(reverted, item.Envelope.TurnID) {
			return
		}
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

// changesOf returns the changes of an edit that has succeeded, and none for any other item.
func changesOf(item *transcript.Item) []Change {
	call, result := &item.Envelope, item.Result
	if call.ToolName != "apply_patch" && call.ToolKind != envelope.ToolEdit || result == nil || result.ToolIsError || result.Partial {
		return nil
	}
	// A tool that takes no patch takes a file's content, a text and its replacement, or a
	// notebook's cell.
	var input struct {
		Changes []Change `json:"changes"`
		Path    string   `json:"path"`
		Content *string  `json:"content"`
		Old     string   `json:"old_string"`
		New     string   `json:"new_string"`

		Notebook string `json:"notebook_path"`
		Cell     string `json:"new_source"`
	}
	switch err := json.Unmarshal([]byte(call.ToolInputJSON), &input); {
	case err != nil:
		return nil
	case input.Path != "" && input.Content != nil:
		input.Changes = []Change{{Path: input.Path, Kind: "add", Diff: *input.Content}}
	case input.Path != "":
		input.Changes = []Change{{Path: input.Path, Kind: "update", Diff: "@@\n" + signed("-", input.Old) + signed("+", input.New)}}
	case input.Notebook != "":
		input.Changes = []Change{{Path: input.Notebook, Kind: "update", Diff: "@@\n" + signed("+", input.Cell)}}
	}
	for i := range input.Changes {
		input.Changes[i].Seq = call.Seq
	}
	return input.Changes
}

func signed(sign, text string) string {
	var diff strings.Builder
	for line := range strings.Lines(text) {
		diff.WriteString(sign + strings.TrimSuffix(line, "\n") + "\n")
	}
	return diff.String()
}
