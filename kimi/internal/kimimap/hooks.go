package kimimap

import (
	"encoding/json"
	"slices"
	"strings"
)

const markerHook = "hook"

// unhook returns the items with what hooks said as markers, as the stream has it.
//
// Read back from Kimi's files, a hook's addition to a prompt is a turn of its own,
// which takes the steps that follow it. A hook's veto is the model's last word in
// the turn before, and the prompt that it blocked is a turn that never ends.
func unhook(items []item) []item {
	var kept []item
	last, vetoed := -1, false
	for _, it := range items {
		if it.Kind != kindTurn {
			kept = append(kept, it)
			continue
		}
		blocked := vetoed && it.State == stateCompleted && it.EndedAt.IsZero()
		var veto string
		if n := len(it.Steps) - 1; n >= 0 && it.Steps[n].veto() {
			veto = it.Steps[n].Frames[0].Text
			it.Steps = it.Steps[:n]
		}
		vetoed = veto != ""
		switch {
		case it.Origin.Kind == markerHook && it.TriggerPromptID == "" && (last >= 0 || len(it.Steps) == 0):
			if len(it.Steps) > 0 {
				kept[last].Steps = slices.Concat(kept[last].Steps, it.Steps)
			}
			kept = append(kept, hookMarker(it.Prompt))
		case len(it.Steps) == 0 && (blocked || vetoed && it.Origin.headless() && it.TriggerPromptID == ""):
		default:
			last = len(kept)
			kept = append(kept, it)
		}
		if vetoed {
			kept = append(kept, hookMarker(veto))
		}
	}
	return kept
}

func (s *wireStep) veto() bool {
	return s.Usage == nil && s.StartedAt.IsZero() && len(s.Frames) == 1 && strings.HasPrefix(s.Frames[0].Text, "<hook_result ")
}

func hookMarker(text string) item {
	payload, _ := json.Marshal(map[string]string{"content": text}) // strings always can be
	return item{Marker: markerHook, Payload: payload}
}
