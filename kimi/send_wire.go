package kimi

import (
	"context"
	"fmt"
	"slices"

	"github.com/steno/steno/kimi/internal/kimimap"
)

const codeUnknownMessage = 40403

type prompt struct {
	ID        string `json:"prompt_id"`
	Status    string `json:"status"`
	CreatedAt moment `json:"created_at"`
}

type promptList struct {
	Active prompt   `json:"active"`
	Queued []prompt `json:"queued"`
}

type sessionMessage struct {
	ID        string `json:"id"`
	Role      string `json:"role"`
	CreatedAt moment `json:"created_at"`
	Metadata  struct {
		Origin struct {
			Kind    string `json:"kind"`
			InTurn  bool   `json:"inTurn"`  // it was steered
			Blocked bool   `json:"blocked"` // it is a hook's veto of the next message
		} `json:"origin"`
	} `json:"metadata"`
}

// byUser tells a user's message from the reminders that have the same role.
func (m sessionMessage) byUser() bool {
	kind := m.Metadata.Origin.Kind
	return m.Role == "user" && (kind == "user" || kind == "")
}

// A messagePage has the newest message first.
type messagePage struct {
	Items   []sessionMessage `json:"items"`
	HasMore bool             `json:"has_more"`
}

// A turnIndex is what a page of the transcript says about prompts.
type turnIndex struct {
	Seq   *int64 `json:"seq"` // nil unless the session is loaded
	Items []struct {
		Trigger string         `json:"triggerPromptId"`
		Origin  kimimap.Origin `json:"origin"`
		Steps   []struct {
			Frames []struct {
				PromptIDs []string `json:"promptIds"`
			} `json:"frames"`
		} `json:"steps"`
	} `json:"items"`
	Prompts []struct {
		ID     string `json:"promptId"`
		Status string `json:"status"`
	} `json:"prompts"`
}

func (s *sender) latestTurns(ctx context.Context, n int) (page turnIndex, err error) {
	err = s.client.get(ctx, fmt.Sprintf("%s/transcript?agent_id=main&page_size=%d", s.path, n), &page)
	return page, err
}

// turnOf returns the turn that a prompt began or joined, as the recorder names it.
// It is "" for a turn that is not the user's, whose name only all of history tells.
func (x turnIndex) turnOf(id string) string {
	for _, turn := range x.Items {
		if turn.Trigger == id {
			return id
		}
		for _, step := range turn.Steps {
			for _, frame := range step.Frames {
				if slices.Contains(frame.PromptIDs, id) && turn.Origin.NamedByPrompt() {
					return turn.Trigger
				}
			}
		}
	}
	return ""
}

func (x turnIndex) statusOf(id string) string {
	for _, p := range x.Prompts {
		if p.ID == id {
			return p.Status
		}
	}
	return ""
}
