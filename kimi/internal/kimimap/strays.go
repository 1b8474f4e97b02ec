package kimimap

import "slices"

// dropStrays takes out of each turn what Kimi has copied into it from a later one.
//
// Soon after a turn ends, Kimi lays over it the turn whose position in its files is the turn's
// ordinal. The ordinal also counts what never became a turn, such as a goal's first prompt, so
// from there on that position is a later turn's.
func dropStrays(items []item) {
	var turns []*item
	for i := range items {
		if items[i].Kind == kindTurn {
			turns = append(turns, &items[i])
		}
	}
	for position, it := range turns {
		if it.StartedAt.IsZero() || it.EndedAt.IsZero() || it.rejoined {
			continue // the server's stream has not seen all of it
		}
		for n := len(it.Steps); n > 1 && it.Steps[n-1].StartedAt.IsZero(); n-- {
			it.Steps = it.Steps[:n-1]
		}
		if it.Usage == nil && it.Ordinal > int64(position) && it.Ordinal < int64(len(turns)) {
			later := turns[it.Ordinal]
			for i := range min(len(it.Steps), len(later.Steps)) {
				it.Steps[i].dropCopiesFrom(&later.Steps[i])
			}
		}
	}
}

// dropCopiesFrom removes the frames that are another step's. A call that streamed has its
// InputText, and text streams before any call. Where both steps had text, the longer has won.
func (s *wireStep) dropCopiesFrom(other *wireStep) {
	firstCall := slices.IndexFunc(s.Frames, func(f frame) bool { return f.Kind == kindTool })
	var own []frame
	for i, f := range s.Frames {
		switch {
		case !other.holds(&f), f.InputText != "", f.Role == "user":
			own = append(own, f)
		case f.Kind != kindTool && (firstCall < 0 || i < firstCall):
			own = append(own, frame{Kind: f.Kind, FrameID: f.FrameID, State: stateOverwritten})
		}
	}
	s.Frames = own
}
