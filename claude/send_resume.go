package claude

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/steno/steno/internal/backoff"
	"github.com/steno/steno/internal/capture/lines"
	"github.com/steno/steno/receipt"
)

// resume starts Claude Code with the line, once, and waits for the proof in the session's file.
func (s *sender) resume(ctx context.Context, path string, last sessionState) (_ receipt.Class, reason string) {
	s.ClientID = uuid.NewString()
	input, _ := json.Marshal(map[string]any{ // strings always can be
		"type": "user", "uuid": s.ClientID, "message": map[string]string{"role": "user", "content": s.line.Message()},
	})
	// Files and not pipes, which would break when this process ends.
	stdin, err := scratchFile(append(input, '\n'))
	if err != nil {
		return receipt.Refused, err.Error()
	}
	defer stdin.Close()
	output, err := scratchFile(nil)
	if err != nil {
		return receipt.Refused, err.Error()
	}
	defer output.Close()

	cmd := exec.Command(s.Binary, "-p", "--resume", s.ThreadID, "--input-format", "stream-json", "--output-format", "stream-json", "--verbose",
		"--permission-mode", last.mode, "--strict-mcp-config", "--tools="+strings.Join(s.Tools, ","))
	cmd.Dir = last.cwd
	cmd.Env = s.Env
	cmd.Stdin = stdin
	cmd.Stdout = output
	cmd.Stderr = output
	detach(cmd)
	if err := cmd.Start(); err != nil {
		return receipt.DoorClosed, "Claude Code did not start: " + err.Error()
	}
	s.Accepted = true
	exited := make(chan struct{})
	go func() {
		_ = cmd.Wait() // its status proves nothing
		close(exited)
	}()

	pause := backoff.Wait{Next: 20 * time.Millisecond, Limit: 200 * time.Millisecond}
	for ended := false; !s.arrived(path); {
		if ended {
			s.Accepted = false
			return receipt.Refused, fmt.Sprintf("Claude Code ended without taking the line (%v): %s", cmd.ProcessState, exitReason(output))
		}
		select {
		case <-exited:
			ended = true
		case <-ctx.Done():
			return receipt.Timeout, "Claude Code has the line, which was not yet in the session's file when the wait ended; it may still arrive"
		case <-time.After(pause.Step()):
		}
	}
	s.TurnID = s.ClientID
	return receipt.DeliveredHeadless, ""
}

// arrived reports whether the session's file has the line as the model gets it. A hook's veto
// leaves only other lines with its id.
func (s *sender) arrived(path string) bool {
	for l := range linesWith(path, s.ClientID) {
		if l.str("type") == "user" && l.str("uuid") == s.ClientID || l["attachment"].Get("source_uuid").Str == s.ClientID {
			return true
		}
	}
	return false
}

// scratchFile returns a file with no name, at the start of its content.
func scratchFile(content []byte) (*os.File, error) {
	file, err := os.CreateTemp("", "steno-send-")
	if err != nil {
		return nil, err
	}
	_ = os.Remove(file.Name()) // Windows keeps an open one
	if _, err := file.WriteAt(content, 0); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

// exitReason returns why Claude Code ended, by its result or else its last line of stderr.
func exitReason(output *os.File) (reason string) {
	in := lines.NewReader(io.NewSectionReader(output, 0, 1<<62), 0)
	defer in.Close()
	for data, err := in.Next(); err == nil; data, err = in.Next() {
		l, bad := parseLine(data)
		if bad != nil {
			reason = string(data)
		}
		if l.str("type") == "result" {
			reason = cmp.Or(l.str("result"), l["errors"].Get("0").Str, reason)
		}
	}
	return fmt.Sprintf("%.500s", strings.Join(strings.Fields(reason), " "))
}
