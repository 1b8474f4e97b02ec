package appserver

import (
	"strings"

	"github.com/tidwall/gjson"

	"github.com/steno/steno/envelope"
	"github.com/steno/steno/internal/jsontext"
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
	}
}

// itemChanged keeps the paths of a change of files for as long as it may ask for approval.
// Codex's request names only the item.
func (k *tracker) itemChanged(method string, message []byte) {
	params := gjson.Get(jsontext.String(message), "params")
	if params.Get("item.type").Str != "fileChange" {
		return
	}
	item := strings.Clone(params.Get("item.id").Str)
	k.update(params.Get("threadId").Str, func(turn *Turn) {
		delete(turn.changes, item)
		for _, path := range params.Get("item.changes.#.[path,kind.move_path]|@flatten").Array() {
			if method == "item/started" && path.Str != "" {
				turn.changes[item] = append(turn.changes[item], strings.Clone(path.Str))
			}
		}
	})
}

// pathsOf returns the files that an item of a thread's running turn is about to change.
func (k *tracker) pathsOf(threadID, itemID string) (paths []string) {
	k.update(threadID, func(turn *Turn) { paths = turn.changes[itemID] })
	return paths
}
