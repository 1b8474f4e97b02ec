package claude

import (
	"cmp"
	"os"
)

// recordPath returns the file in which newer versions keep the calls that compact the context.
func (r *reader) recordPath() string {
	return r.sessionPath("subagents", "model-calls", "calls.jsonl.record")
}

// takeCompaction bills the compaction that a line marks, or says that it cannot. The total has
// its tokens too, which must not pass for side calls: the record may be imported later.
func (r *reader) takeCompaction(t *thread, lineID string) {
	t.billResponse()
	r.billCompactions(false)
	if t.AgentID == "" {
		t.Account.Request = "" // the process's next request names none before it
	}
	if _, err := os.Stat(r.recordPath()); err != nil {
		t.Account.Incomplete = true
		t.noteUnreported("", "compaction", lineID, "No file of Claude Code's says what compacting the context cost.")
	}
}

// billCompactions bills the calls in the record beside the session: all, or those that were
// made by the session's present time.
func (r *reader) billCompactions(all bool) {
	if r.Session == nil || r.Session.Threads[""] == nil {
		return
	}
	path := r.recordPath()
	info, err := os.Stat(path)
	if err != nil || info.Size() == r.RecordSize {
		return
	}
	calls := 0
	model := ""
	for l := range linesWith(path, `"model_call"`) {
		if sent := l["attachment"].Get("sent"); sent.Exists() {
			if !all && l.time().After(r.Session.Now) {
				return
			}
			model = plainModel(sent.Get("model").Str)
		}
		came := l["attachment"].Get("came")
		if !came.Exists() {
			continue
		}
		calls++
		if calls > r.Compactions {
			r.Compactions = calls
			call := &response{ID: cmp.Or(came.Get("requestId").Str, l.str("uuid")), Time: l.time()}
			call.count(model, came.Get("usage"))
			r.Session.Threads[""].bill(call, call.key())
		}
	}
	r.RecordSize = info.Size()
}
