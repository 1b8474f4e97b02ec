package kimi

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"

	"github.com/tidwall/gjson"

	"github.com/steno/steno/internal/capture/lines"
)

// undoneSince reports whether a session's own log has an undo after a prompt. The server's
// history has no trace of an undone turn, nor of one that it was killed before it saved; only
// the log tells them apart. If that cannot be read, an undo is the likelier.
func undoneSince(home, session, promptID string) bool {
	folder := os.DirFS(home)
	paths, _ := fs.Glob(folder, "sessions/*/"+session+"/agents/main/wire.jsonl") // a bad pattern finds none
	if len(paths) != 1 {
		return true
	}
	log, err := folder.Open(paths[0])
	if err != nil {
		return true
	}
	defer log.Close()
	in := lines.NewReader(log, 0)
	defer in.Close()
	prompted := false
	for {
		line, err := in.Next()
		if err != nil {
			return !errors.Is(err, io.EOF)
		}
		prompted = prompted || bytes.Contains(line, []byte(promptID))
		if prompted && gjson.GetBytes(line, "type").Str == "context.undo" {
			return true
		}
	}
}
