package store

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/steno/steno/envelope"
	"github.com/steno/steno/internal/standing"
	"github.com/steno/steno/usage"
)

// maxText is how many bytes of a title, prompt, folder or model a Thread keeps.
const maxText = 512

// A Thread says where a stored thread stands: enough to list it without reading
// it. For its turns, its bill by model and its verdict, fold its history with
// package transcript.
//
// Its JSON is part of the stored formats.
type Thread struct {
	ID string `json:"id"`
	// NextSeq is how many envelopes it has. In a watch, 0 means that it was deleted.
	NextSeq int64 `json:"next_seq"`
	// ParentID is the thread that spawned it or, with Fork, that it was forked from.
	ParentID string `json:"parent_id,omitempty"`
	Fork     bool   `json:"fork,omitempty"`

	// Title is its latest title, and Prompt the first user message stored. They, Cwd
	// and Model are cut to 512 bytes.
	Title  string `json:"title,omitempty"`
	Prompt string `json:"prompt,omitempty"`
	Cwd    string `json:"cwd,omitempty"`
	// Model is the one that was billed last, else the one that it started with.
	Model string `json:"model,omitempty"`
	// Models are all that it was billed for, up to 16.
	Models []string `json:"models,omitempty"`
	// Agent is the program that ran it, such as "codex".
	Agent string `json:"agent,omitempty"`
	// Project is its git repository, as [ProjectOf] names it, else its folder.
	Project string `json:"project,omitempty"`
	// Labels must not be changed, since copies of a Thread share them.
	Labels map[string]string `json:"labels,omitempty"`
	// Tokens is the sum of its bills.
	Tokens usage.Tokens `json:"tokens"`

	// Created and Updated are the times of its earliest and latest envelopes; zero
	// if none has a time.
	Created time.Time `json:"created,omitzero"`
	Updated time.Time `json:"updated,omitzero"`

	// TurnID is its latest turn, which began at TurnTime. TurnEnd is how that turn
	// ended, or "" while it runs.
	TurnID   string             `json:"turn_id,omitempty"`
	TurnTime time.Time          `json:"turn_time,omitzero"`
	TurnEnd  envelope.EndReason `json:"turn_end,omitempty"`
	// Ended reports whether the host ended the session, and no turn began since.
	Ended bool `json:"ended,omitempty"`
}

// Running reports whether the latest turn has no end yet. [Unrecorded] tells whether
// its recorder has died.
func (t *Thread) Running() bool { return t.TurnID != "" && t.TurnEnd == "" }

// Add brings t up to date with the thread's next canonical envelope. It is for
// back ends, which keep a Thread beside the envelopes.
func (t *Thread) Add(e envelope.Envelope) {
	t.ID = e.ThreadID
	t.NextSeq = e.Seq + 1
	e.Time = storedTime(&e)
	at := e.Time
	latest := !standing.Predates(&e, t.Updated)
	if !at.IsZero() && (t.Created.IsZero() || at.Before(t.Created)) {
		t.Created = at
	}
	if at.After(t.Updated) {
		t.Updated = at
	}
	t.ParentID = cmp.Or(t.ParentID, e.ParentThreadID)

	switch e.Kind {
	case envelope.SessionStarted:
		d := e.Detail()
		t.Cwd = clipped(e.Cwd)
		t.Project = t.Cwd
		t.Model = clipped(e.Model)
		t.Fork = d.Fork
		t.Labels = standing.Labels(t.Labels, &d)
		t.Agent = cmp.Or(clipped(d.Agent), standing.UnnamedAgent(t.ID))
	case envelope.SystemNote:
		t.addNote(&e)
	case envelope.SessionTitle:
		if latest || t.Title == "" {
			t.Title = clipped(e.Text)
		}
	case envelope.SessionEnded:
		t.Ended = true
	case envelope.UserMessage:
		t.Prompt = cmp.Or(t.Prompt, clipped(e.Text))
	case envelope.TokenUsage:
		t.Tokens = t.Tokens.Add(e.Tokens())
		t.addModel(e.Model)
		if latest || t.Model == "" {
			t.Model = cmp.Or(clipped(e.Model), t.Model)
		}
	case envelope.TurnStarted:
		if !standing.Predates(&e, t.TurnTime) {
			t.TurnID = e.TurnID
			t.TurnTime = at
			t.TurnEnd = ""
			t.Ended = false
		}
	case envelope.TurnEnded:
		if e.TurnID == t.TurnID {
			t.TurnEnd = e.EndReason
		}
	}
}

func (t *Thread) addNote(e *envelope.Envelope) {
	switch e.Note {
	case envelope.NoteSpawned:
		// A sub-agent that speaks before its spawn completes learns its folder only then.
		t.Cwd = cmp.Or(t.Cwd, clipped(e.Cwd))
		t.Project = cmp.Or(t.Project, t.Cwd)
	case envelope.NoteRepository:
		t.Project = cmp.Or(clipped(ProjectOf(e.Detail().Repository)), t.Project)
	case envelope.NoteLabels:
		t.Labels = standing.Labels(t.Labels, new(e.Detail()))
	case envelope.NoteUsageAttributed:
		t.addModel(e.Model)
	default:
	}
}

func (t *Thread) addModel(model string) {
	const maxModels = 16
	model = clipped(model)
	if model != "" && len(t.Models) < maxModels && !slices.Contains(t.Models, model) {
		t.Models = append(slices.Clip(t.Models), model)
	}
}

// storedTime returns e's time as it is read back.
func storedTime(e *envelope.Envelope) time.Time {
	return e.Time.UTC().Truncate(100 * time.Nanosecond)
}

func clipped(text string) string {
	return strings.ToValidUTF8(text[:min(len(text), maxText)], "")
}
