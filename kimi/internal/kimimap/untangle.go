package kimimap

import (
	"slices"
	"strings"
)

// stateOverwritten marks a frame whose own text, if it had any, Kimi has lost.
const stateOverwritten = "overwritten"

// untangle returns each step's own frames.
//
// When a turn ends, Kimi lays the turn as its files have it over the turn as it
// streamed, position by position, and the longer text wins. The files lack the
// steps that failed and were tried again, so from the first of those on, the step
// at position n also holds frames of the nth response, which is a later step.
func untangle(steps []wireStep) [][]*frame {
	var responses []int // their positions
	for i := range steps {
		if steps[i].State == stateCompleted || i == len(steps)-1 {
			responses = append(responses, i)
		}
	}
	own := make([][]*frame, len(steps))
	for i := range steps {
		n, isResponse := slices.BinarySearch(responses, i)
		for j := range steps[i].Frames {
			f := &steps[i].Frames[j]
			copied := i < len(responses) && responses[i] != i && steps[responses[i]].holds(f)
			switch {
			case !isResponse && (f.Role != "user" || copied):
			case !copied, f.Kind == kindTool && f.InputText != "":
				own[i] = append(own[i], f)
			case f.Kind == kindTool || f.Role == "user":
			case steps[n].State != stateCompleted: // a failed step has the true copy
				if original := steps[n].at(f); original != nil && original.Kind == f.Kind {
					own[i] = append(own[i], original)
				}
			default:
				own[i] = append(own[i], &frame{Kind: f.Kind, FrameID: f.FrameID, State: stateOverwritten})
			}
		}
		// A call is the end of its step's text, and copies come in any order.
		slices.SortStableFunc(own[i], func(a, b *frame) int { return rank(a) - rank(b) })
	}
	return own
}

func rank(f *frame) int {
	if f.Kind == kindTool {
		return 1
	}
	return 0
}

func (s *wireStep) holds(f *frame) bool {
	return slices.ContainsFunc(s.Frames, func(g frame) bool {
		return g.Kind == f.Kind && g.Role == f.Role && g.Text == f.Text && g.ToolCallID == f.ToolCallID
	})
}

// at returns the step's frame in the place that f has in its own.
func (s *wireStep) at(f *frame) *frame {
	place := f.FrameID[strings.LastIndex(f.FrameID, ".")+1:]
	for i := range s.Frames {
		if s.Frames[i].FrameID == s.StepID+"."+place {
			return &s.Frames[i]
		}
	}
	return nil
}
