package rollout

import (
	"cmp"
	"strings"

	"github.com/steno/steno/internal/codex"
	"github.com/steno/steno/internal/jsontext/lenient"
)

// A header is the payload of a session_meta.
type header struct {
	ID          string `json:"id"`
	Timestamp   string `json:"timestamp"`
	Cwd         string `json:"cwd"`
	Provider    string `json:"model_provider"`
	Role        string `json:"agent_role"`
	HistoryMode string `json:"history_mode"`
	Git         struct {
		Repository string `json:"repository_url"`
		Branch     string `json:"branch"`
		Commit     string `json:"commit_hash"`
	} `json:"git"`

	ForkedFrom string `json:"forked_from_id"`
	Parent     string `json:"parent_thread_id"`
	// Source is valid only as long as the row.
	Source lenient.Raw `json:"source"`
	// OwnFrom is the ordinal from which on a sub-agent's rows are all its own. The
	// migration puts it past the last row, so it says nothing of those before.
	OwnFrom *int64 `json:"subagent_history_start_ordinal"`
	// Base is the part of another file that this one goes on from.
	Base *struct {
		File string `json:"thread_id"`
		End  int64  `json:"end_ordinal_exclusive"`
	} `json:"history_base"`
}

func (h *header) spawned(member string) string {
	return h.Source.Get("subagent", "thread_spawn", member).Text()
}

func (h *header) spawner() string { return cmp.Or(h.Parent, h.spawned("parent_thread_id")) }

func (h *header) isReviewer() bool { return h.Source.Get("subagent").Name() == "review" }

// asker returns the thread whose review this one did, or "". Old versions do not name it.
func (h *header) asker() string {
	if h.isReviewer() {
		return h.Parent
	}
	return ""
}

// continuesOwnFile reports whether a revert began the file. The base of a fork's first
// file is its parent's, which is older than the fork.
func (h *header) continuesOwnFile() bool {
	return h.Base != nil && (h.ForkedFrom == "" || h.Base.File == h.ID || order(h.Base.File, h.ID) > 0)
}

// order compares two ids by when they were made. It is 0 unless both are version 7
// UUIDs, which begin with the time.
func order(a, b string) int {
	if !timeOrdered(a) || !timeOrdered(b) {
		return 0
	}
	return strings.Compare(a, b)
}

func timeOrdered(id string) bool { return codex.IsUUID(id) && id[14] == '7' }
