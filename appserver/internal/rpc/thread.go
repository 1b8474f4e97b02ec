package rpc

import (
	"context"
	"encoding/json"
	"os"
	"strings"
	"time"

	"github.com/klauspost/compress/zstd"
	"github.com/tidwall/gjson"

	"github.com/steno/steno/internal/codex/history"
)

// The statuses of a thread that a client tells apart.
const (
	Active    = "active"
	NotLoaded = "notLoaded"
)

// Method returns a message's method, and "" for a response.
func Method(message []byte) string { return gjson.GetBytes(message, "method").Str }

// Status returns the status that a notification gives its thread, or "" if it gives none.
func Status(method string, message []byte) string {
	switch method {
	case "thread/status/changed":
		return gjson.GetBytes(message, "params.status.type").Str
	case "thread/closed", "thread/archived", "thread/deleted":
		return NotLoaded
	}
	return ""
}

// EmittedAt returns when the server sent a notification, or else the present time.
func EmittedAt(message []byte) time.Time {
	if ms := gjson.GetBytes(message, "emittedAtMs").Int(); ms > 0 {
		return time.UnixMilli(ms)
	}
	return time.Now()
}

// ReadThread asks about a thread, which does not load it. raw is the whole result.
func ReadThread(ctx context.Context, call history.Call, id string) (thread history.Thread, raw json.RawMessage, err error) {
	var result struct{ Thread history.Thread }
	err = call(ctx, "thread/read", Object{"threadId": id}, &raw)
	if err == nil {
		err = json.Unmarshal(raw, &result)
	}
	result.Thread.ID = id
	return result.Thread, raw, err
}

// ReadRollout returns the rows of a session file, which Codex may have compressed. A thread
// that has had no turn has none.
func (c *Conn) ReadRollout(ctx context.Context, path string) ([]byte, error) {
	path = strings.TrimSuffix(path, ".zst")
	file, err := c.readFile(ctx, path)
	if len(file) > 0 {
		return file, err
	}
	packed, _ := c.readFile(ctx, path+".zst") // if there is neither, the first error says more
	if len(packed) == 0 {
		return nil, err
	}
	return zstd.DecodeTo(nil, packed)
}

// readFile reads through a shared server, which may be on another machine. A child's file
// is read directly, since a response too long to read would count as lost traffic.
func (c *Conn) readFile(ctx context.Context, path string) ([]byte, error) {
	if !c.Shared() {
		return os.ReadFile(path)
	}
	var file struct{ DataBase64 []byte }
	err := c.Call(ctx, "fs/readFile", Object{"path": path}, &file)
	if Says(err, "(os error 2)") || Says(err, "(os error 3)") { // no such file; on Windows, no such folder
		return nil, nil
	}
	return file.DataBase64, err
}
