package claude

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// asPatch returns the input of a tool that writes or edits a file as the contract's patch.
func asPatch(tool string, input gjson.Result) string {
	type change struct {
		Path string `json:"path"`
		Kind string `json:"kind"`
		Diff string `json:"diff"`
	}
	patch := struct {
		Changes    []change `json:"changes"`
		Tool       string   `json:"tool"`
		ReplaceAll bool     `json:"replace_all,omitempty"`
	}{Tool: tool}
	c := change{Path: input.Get("file_path").Str, Kind: "add", Diff: input.Get("content").Str}
	if tool != "Write" {
		c.Kind = "update"
		edits := []gjson.Result{input}
		if list := input.Get("edits"); list.IsArray() {
			edits = list.Array()
		}
		for _, edit := range edits {
			c.Diff += hunk(edit.Get("old_string").Str, edit.Get("new_string").Str)
			patch.ReplaceAll = patch.ReplaceAll || edit.Get("replace_all").Bool()
		}
	}
	patch.Changes = []change{c}
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(patch) // strings always can be
	return strings.TrimSpace(text.String())
}

// hunk returns a replacement as a diff with no line numbers, which a call does not have.
func hunk(before, after string) string {
	old := slices.Collect(strings.Lines(before))
	added := slices.Collect(strings.Lines(after))
	head, tail := 0, 0 // the lines that stay at each end
	for head < min(len(old), len(added)) && old[head] == added[head] {
		head++
	}
	for head+tail < min(len(old), len(added)) && old[len(old)-1-tail] == added[len(added)-1-tail] {
		tail++
	}
	var diff strings.Builder
	diff.WriteString("@@\n")
	write := func(sign string, lines []string) {
		for _, text := range lines {
			diff.WriteString(sign + strings.TrimSuffix(text, "\n") + "\n")
		}
	}
	write(" ", old[:head])
	write("-", old[head:len(old)-tail])
	write("+", added[head:len(added)-tail])
	write(" ", old[len(old)-tail:])
	return diff.String()
}
