package report

import (
	"context"
	"encoding/json"
	"path"
	"sync"

	"github.com/steno/steno/store"
)

// maxParents is how many parents' sub-agents are remembered.
const maxParents = 4096

// SubagentNames finds what a parent calls a sub-agent that has neither a title nor a prompt. It
// reads each part of a parent once. The zero value is ready, and safe for concurrent use.
type SubagentNames struct {
	mu      sync.Mutex
	parents map[string]*parent
}

type parent struct {
	mu    sync.Mutex
	next  int64             // the first seq that has not been read
	names map[string]string // by the sub-agent's id
}

// Of returns t's name, or "" if it needs none or its parent gives none.
func (n *SubagentNames) Of(ctx context.Context, s store.Store, t store.Thread) string {
	if t.Title != "" || t.Prompt != "" || !IsSubagent(t) {
		return ""
	}
	p := n.parent(t.ParentID)
	p.mu.Lock()
	defer p.mu.Unlock()
	if name, known := p.names[t.ID]; known {
		return name
	}
	for e, err := range s.History(ctx, t.ParentID, p.next) {
		if err != nil { // whoever opens the parent is told
			break
		}
		p.next = e.Seq + 1
		var call struct {
			Path     string `json:"path"`
			ThreadID string `json:"thread_id"`
		}
		if e.ToolName != "subagent" || json.Unmarshal([]byte(e.ToolInputJSON), &call) != nil || call.Path == "" {
			continue
		}
		p.names[call.ThreadID] = path.Base(call.Path)
		if call.ThreadID == t.ID {
			break
		}
	}
	return p.names[t.ID]
}

func (n *SubagentNames) parent(id string) *parent {
	n.mu.Lock()
	defer n.mu.Unlock()
	if p := n.parents[id]; p != nil {
		return p
	}
	if n.parents == nil || len(n.parents) == maxParents {
		n.parents = map[string]*parent{}
	}
	n.parents[id] = &parent{names: map[string]string{}}
	return n.parents[id]
}
