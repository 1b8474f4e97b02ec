package kimimap

import "slices"

// rejoin returns the items with each turn in one piece.
//
// If Kimi's stream begins in the midst of a turn, Kimi reads the turn so far from
// its files, where a turn's id is its position, and streams the rest under the
// count of all that it ever queued. After an undo or a steer the two differ, and
// history has the turn in pieces: a head that never ends, and headless tails.
func rejoin(items []item) []item {
	joined, last := make([]item, 0, len(items)), -1
	for _, it := range items {
		switch {
		case it.Kind != kindTurn:
		case last >= 0 && it.continues(&joined[last]):
			joined[last] = it.after(&joined[last])
			continue
		default:
			last = len(joined)
		}
		joined = append(joined, it)
	}
	return joined
}

func (it *item) continues(head *item) bool {
	return it.Origin.headless() && head.EndedAt.IsZero() && (head.TriggerPromptID == "" || head.TriggerPromptID == it.TriggerPromptID)
}

// after returns the turn whose start is head. A step of head's with no bill was
// under way: it is the tail's first, or has no id until that comes.
func (it *item) after(head *item) item {
	whole := *it
	whole.Origin = head.Origin
	whole.Prompt = head.Prompt
	whole.AttachmentIDs = head.AttachmentIDs
	whole.rejoined = true
	whole.Steps = slices.Concat(head.Steps, it.Steps)
	n := len(head.Steps)
	if len(it.Steps) > 1 && it.Steps[0].State == stateRunning {
		whole.Steps = fuse(whole.Steps, n) // its text streamed under a made-up id
	}
	switch {
	case n == 0 || head.Steps[n-1].Usage != nil:
	case len(it.Steps) == 0:
		whole.Steps[n-1].StepID = ""
	default:
		whole.Steps = fuse(whole.Steps, n-1)
	}
	return whole
}

// fuse makes the step at i the start of the one after it.
func fuse(steps []wireStep, i int) []wireStep {
	next := &steps[i+1]
	next.Frames = slices.Concat(steps[i].Frames, next.Frames)
	if next.StartedAt.IsZero() {
		next.StartedAt = steps[i].StartedAt
	}
	return slices.Delete(steps, i, i+1)
}
