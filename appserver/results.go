package appserver

import (
	"github.com/tidwall/gjson"

	"github.com/steno/steno/envelope"
)

func (k *tracker) mapSent(message []byte) {
	k.mu.Lock()
	defer k.mu.Unlock()
	_ = k.mapper.Sent(message) // the recorder reports a bad one
}

// mapReceived adds what a message says to the running turn that it is about.
func (k *tracker) mapReceived(message []byte) {
	k.mu.Lock()
	defer k.mu.Unlock()
	made, _ := k.mapper.Received(message) // the recorder reports a bad one
	for i := range made {
		if turn := k.byThread[made[i].ThreadID]; turn != nil && turn.id == made[i].TurnID {
			turn.add(&made[i])
		}
	}
}

// add needs the tracker's lock.
func (t *Turn) add(e *envelope.Envelope) {
	switch {
	case e.Kind == envelope.TokenUsage:
		t.bill = t.bill.Add(e.Tokens())
	case e.Kind == envelope.AssistantText && !e.Partial:
		t.answer = e.Text
	case e.Kind == envelope.ToolCall && e.ToolName == "apply_patch":
		t.changes[e.ItemID] = changedPaths(e.ToolInputJSON)
	case e.Kind == envelope.ToolResult:
		delete(t.changes, e.ItemID)
	}
}

func changedPaths(input string) (paths []string) {
	for _, path := range gjson.Get(input, "changes.#.[path,move_path]|@flatten").Array() {
		paths = append(paths, path.Str)
	}
	return paths
}

// pathsOf returns the files that an item of a thread's running turn is about to change.
func (k *tracker) pathsOf(threadID, itemID string) (paths []string) {
	k.update(threadID, func(turn *Turn) { paths = turn.changes[itemID] })
	return paths
}
