package claude

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// openSession opens the session's file. Claude Code itself would also take a title for an id.
func (s *sender) openSession() (*os.File, error) {
	name := s.ThreadID + ".jsonl"
	if !sessionName.MatchString(name) {
		return nil, fmt.Errorf("%.80q is not the whole id of a session", s.ThreadID)
	}
	projects, err := projectsFolder(s.getenv)
	if err != nil {
		return nil, err
	}
	found, _ := fs.Glob(os.DirFS(projects), "*/"+name) // the pattern is sound
	if len(found) != 1 {
		return nil, fmt.Errorf("%s has %d files of the session %s", projects, len(found), s.ThreadID)
	}
	return openRegular(filepath.Join(projects, found[0]))
}

func (s *sender) getenv(name string) string {
	for _, variable := range slices.Backward(s.Env) {
		if value, ok := strings.CutPrefix(variable, name+"="); ok {
			return value
		}
	}
	return ""
}

// holder returns the id of a live process that has the session, or 0.
func (s *sender) holder(ctx context.Context) (pid int, _ error) {
	cmd := exec.CommandContext(ctx, s.Binary, "agents", "--json")
	cmd.Env = s.Env
	cmd.WaitDelay = time.Second
	out, err := cmd.Output()
	var live []struct {
		SessionID string
		PID       int
	}
	if err == nil {
		err = json.Unmarshal(out, &live)
	}
	if err != nil {
		return 0, fmt.Errorf("claude agents --json: %w", err)
	}
	for _, session := range live {
		if session.SessionID == s.ThreadID {
			return cmp.Or(session.PID, -1), nil
		}
	}
	return 0, nil
}

// A sessionState is how a session's file leaves it.
type sessionState struct {
	cwd, mode string
	prompted  time.Time
}

func readSessionState(path string) (last sessionState) {
	for l := range linesOf(path) {
		if l.is("isSidechain") {
			continue
		}
		last.cwd = cmp.Or(last.cwd, l.str("cwd")) // later lines follow the shell's cd
		last.mode = cmp.Or(l.str("permissionMode"), last.mode)
		switch attached := l["attachment"].Get("type").Str; {
		case attached == "plan_mode": // which the model may enter within a turn
			last.mode = "plan"
		case attached == "queued_command", l.str("type") == "user" && l.role() == rolePrompt:
			last.prompted = l.time()
		}
	}
	return last
}
