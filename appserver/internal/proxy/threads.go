package proxy

import (
	"bytes"
	"cmp"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/steno/steno/appserver/internal/heal"
	"github.com/steno/steno/appserver/internal/rpc"
	"github.com/steno/steno/internal/jsontext"
	"github.com/steno/steno/rollout"
)

// threads is what a proxy keeps of its session, so that a new recorder can take
// over at any line. The zero value is ready.
type threads struct {
	home string // Codex's
	byID map[string]*thread
}

type thread struct {
	id, path  string
	ephemeral bool
	// described says that the top of its rollout has been read.
	described bool
	// info is Codex's description of the thread, less its turns, and settings are the
	// members that stand beside it in the response to a resume.
	info, settings rpc.Object
	// isNew says that the session has started the thread.
	isNew, closed bool
	// lastTurn is the latest turn, and running whether it has yet to end.
	lastTurn string
	running  bool
	// lastTotal is the latest report of usage.
	lastTotal []byte
	// unrepeatable has the turns with a request or a warning, which no rollout has.
	unrepeatable map[string]bool
	// caughtUp says that the rollout was last read at a moment when it may have lagged
	// behind the traffic: a command reaches it only after its end was reported.
	caughtUp bool
}

// follow takes note of a line. If that ends a thread's turn, it returns the thread.
func (all *threads) follow(line passedLine) (ended *thread) {
	message := gjson.Parse(jsontext.String(line.text))
	method := message.Get("method").Str
	switch {
	case strings.HasSuffix(method, "elta"):
		return nil
	case line.dir == send:
		if t := all.byID[message.Get("params.threadId").Str]; t != nil && method == "turn/start" {
			t.configure(message.Get("params"))
		}
		return nil
	case method == "":
		all.answered(message.Get("result"))
		return nil
	}
	params := message.Get("params")
	id := params.Get("threadId").Str
	switch method {
	case "thread/started":
		all.thread(params.Get("thread.id").Str).describe(params.Get("thread"))
	case "turn/started": // the first that is heard of a sub-agent
		t := all.thread(id)
		t.lastTurn = strings.Clone(params.Get("turn.id").Str)
		t.running = true
		t.closed = false
	case "thread/deleted":
		delete(all.byID, id)
	}
	t := all.byID[id]
	if t == nil {
		return nil
	}
	switch method {
	case "item/started": // a review's items have its real id, and its start has not
		if t.running {
			t.lastTurn = strings.Clone(params.Get("turnId").Str)
		}
	case "turn/completed":
		t.running = false
		return t
	case "thread/closed", "thread/archived":
		t.running = false
		t.closed = true
	case "thread/settings/updated":
		t.configure(params.Get("threadSettings"))
	case "thread/name/updated":
		t.info["name"] = strings.Clone(params.Get("threadName").Str)
	case "thread/tokenUsage/updated":
		t.lastTotal = bytes.Clone(line.text)
	}
	if t.running && (heal.Unrepeatable[method] || message.Get("id").Exists()) {
		t.unrepeatable[t.lastTurn] = true
	}
	return nil
}

// answered takes in the result of any of the client's calls.
func (all *threads) answered(result gjson.Result) {
	if home := result.Get("codexHome").Str; home != "" {
		all.home = strings.Clone(home)
	}
	info := result.Get("thread")
	id := info.Get("id").Str
	opens := result.Get("model").Exists()
	if id == "" || !opens && all.byID[id] == nil {
		return
	}
	t := all.thread(id)
	t.describe(info)
	if opens {
		t.closed = false
		t.configure(result)
	}
}

func (all *threads) thread(id string) *thread {
	if t := all.byID[id]; t != nil {
		return t
	}
	t := &thread{id: strings.Clone(id), settings: rpc.Object{}, unrepeatable: map[string]bool{}}
	t.info = rpc.Object{"id": t.id}
	if all.byID == nil {
		all.byID = map[string]*thread{}
	}
	if id != "" {
		all.byID[t.id] = t
	}
	return t
}

func (t *thread) describe(info gjson.Result) {
	if t.info["cwd"] == nil {
		t.isNew = t.lastTurn == "" && !heal.HasPast(info)
	}
	t.path = strings.Clone(info.Get("path").Str)
	t.ephemeral = info.Get("ephemeral").Bool()
	for name, value := range info.ForEach {
		if name.Str != "turns" {
			t.info[strings.Clone(name.Str)] = json.RawMessage(value.Raw)
		}
	}
}

// configure takes in those of the settings that a transcript has.
func (t *thread) configure(settings gjson.Result) {
	for _, name := range []string{"model", "modelProvider", "cwd", "reasoningEffort", "serviceTier"} {
		value := settings.Get(name)
		switch name {
		case "model":
			value = settings.Get("[collaborationMode.settings.model,model].0")
		case "reasoningEffort":
			value = settings.Get("[reasoningEffort,effort].0")
		}
		if value.Type == gjson.String || name == "serviceTier" && value.Exists() { // null is the standard tier
			t.settings[name] = json.RawMessage(value.Raw)
		}
	}
}

// resumeResult returns what Codex would now answer to a resume of the thread.
func (t *thread) resumeResult() ([]byte, error) {
	t.info["status"] = rpc.Object{"type": "idle"}
	if t.running {
		t.info["status"] = rpc.Object{"type": rpc.Active}
	}
	t.settings["thread"] = t.info
	return json.Marshal(t.settings)
}

// rolloutPath returns where a thread's rollout is. Codex names none for a sub-agent,
// and archiving moves it.
func (all *threads) rolloutPath(t *thread) string {
	if _, err := os.Stat(t.path); err == nil || all.home == "" {
		return t.path
	}
	var newest string // a revert begins another file, whose name has a later time
	for _, folder := range []string{"sessions", "archived_sessions"} {
		for path, err := range rollout.Find(filepath.Join(all.home, folder)) {
			name := filepath.Base(path)
			if err == nil && strings.Contains(name, t.id) && (newest == "" || name > filepath.Base(newest)) {
				newest = path
			}
		}
	}
	return cmp.Or(newest, t.path)
}
