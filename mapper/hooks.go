package mapper

import (
	"strings"

	"github.com/steno/steno/envelope"
	"github.com/steno/steno/internal/codex/fact"
)

type hookCompleted struct {
	fact.InTurn
	Run struct {
		Event   string `json:"eventName" values:"userPromptSubmit,sessionStart"`
		Status  string `json:"status" values:"blocked,failed,stopped"`
		Entries []struct {
			Kind string `json:"kind" values:"context"`
			Text string `json:"text"`
		} `json:"entries"`
	} `json:"run"`
}

// hookNotes is keyed by a run's status.
var hookNotes = map[string]struct {
	code envelope.Note
	verb string
}{
	"blocked": {envelope.NoteHookBlocked, "objected"},
	"failed":  {envelope.NoteHookFailed, "failed"},
	"stopped": {envelope.NoteHookStopped, "stopped the turn"},
}

func (m *Mapper) hookCompleted(p *hookCompleted) {
	run := &p.Run
	note, noted := hookNotes[run.Status]
	if !noted {
		return
	}
	th := m.thread(p.ThreadID)
	if th == nil {
		return
	}
	var reasons []string
	for _, entry := range run.Entries {
		if entry.Kind != "context" {
			reasons = append(reasons, entry.Text)
		}
	}
	reason := joinLines(reasons)
	// A hook can run before a turn's start or after its end, so it starts none.
	t := th.turns[p.TurnID]
	if t != nil && run.Status != "failed" && (run.Event == "userPromptSubmit" || run.Event == "sessionStart") {
		t.vetoed = true
	}
	text := strings.TrimSuffix("A "+run.Event+" hook "+note.verb+": "+reason, ": ")
	m.note(th, t, note.code, text).SetDetail(envelope.Detail{Hook: run.Event, Reason: reason})
}
