package claude

import (
	"bufio"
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

	"github.com/steno/steno/internal/backoff"
	"github.com/steno/steno/receipt"
)

// resume starts Claude Code with the line, once, and waits for the proof in the session's file.
func (s *sender) resume(ctx context.Context, session *os.File, last standing) (_ receipt.Class, reason string) {
	s.ClientID = newUUID()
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
	offset, err := session.Seek(0, io.SeekEnd)
	if err != nil {
		return receipt.Refused, err.Error()
	}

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
	exited := make(chan error, 1)
	go func() { exited <- cmd.Wait() }()

	pause := backoff.Wait{Next: 20 * time.Millisecond, Limit: 200 * time.Millisecond}
	for !s.arrived(session, &offset) {
		select {
		case status := <-exited:
			// Claude Code may have put another file in its place.
			if s.inFile(session.Name()) {
				return s.delivered()
			}
			s.Accepted = false
			return receipt.Refused, fmt.Sprintf("Claude Code ended without taking the line (%v): %s", cmp.Or(status, errExitZero), lastWordsIn(output))
		case <-ctx.Done():
			return receipt.Timeout, "Claude Code has the line, which was not yet in the session's file when the wait ended; it may still arrive"
		case <-time.After(pause.Step()):
		}
	}
	return s.delivered()
}

var errExitZero = errors.New("exit status 0")

func (s *sender) delivered() (receipt.Class, string) {
	s.TurnID = s.ClientID
	return receipt.DeliveredHeadless, ""
}

// proves reports whether l is the line as the model gets it. A hook's veto leaves only others.
func (s *sender) proves(l line) bool {
	return l.str("type") == "user" && l.str("uuid") == s.ClientID || l["attachment"].Get("source_uuid").Str == s.ClientID
}

// arrived looks at the whole lines from an offset on, and moves that past them.
func (s *sender) arrived(session *os.File, offset *int64) bool {
	in := bufio.NewReader(io.NewSectionReader(session, *offset, 1<<62))
	for {
		data, size, err := nextLine(in, nil)
		if err != nil {
			return false
		}
		*offset += int64(size)
		if l, _ := parseLine(data); s.proves(l) {
			return true
		}
	}
}

func (s *sender) inFile(path string) bool {
	for l := range linesWith(path, s.ClientID) {
		if s.proves(l) {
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

// lastWordsIn returns why Claude Code ended, by its result or else its last line of stderr.
func lastWordsIn(output *os.File) (words string) {
	in := bufio.NewReader(io.NewSectionReader(output, 0, 1<<62))
	for {
		data, _, err := nextLine(in, nil)
		l, bad := parseLine(data)
		if bad != nil {
			words = string(data)
		}
		if l.str("type") == "result" {
			words = cmp.Or(l.str("result"), l["errors"].Get("0").Str, words)
		}
		if err != nil {
			return fmt.Sprintf("%.500s", strings.Join(strings.Fields(words), " "))
		}
	}
}
