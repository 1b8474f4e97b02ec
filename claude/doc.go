// Package claude records Claude Code's sessions, and sends lines to them.
//
// Use [Files] to read its session files, a [Stream] to record a "claude -p" that your
// program hosts, and [Send] to give a session a line. [Agent] is all three as a row of an
// [agent.Table].
//
// A session is a thread, and each sub-agent is the child thread "SESSION/AGENT". Files and
// streams give a fact the same key, so both can write to one store.
package claude

import (
	"cmp"
	"errors"
	"path/filepath"

	"github.com/steno/steno/agent"
)

// name is details.agent on the session_started of Claude Code's threads.
const name = "claude"

// Agent returns Claude Code as a row of an [agent.Table]. Its address is "claude://" or
// "claude:///path/to/claude", with "?tools=Read,Grep" for [SendOptions.Tools].
func Agent() agent.Agent {
	return agent.Agent{Name: name, Schemes: []string{"claude"}, Files: &Files{}, Captures: captures{}, Sender: resumer{}}
}

// projectsFolder returns where Claude Code keeps its sessions under an environment.
func projectsFolder(getenv func(string) string) (string, error) {
	if config := getenv("CLAUDE_CONFIG_DIR"); config != "" {
		return filepath.Join(config, "projects"), nil
	}
	home := cmp.Or(getenv("HOME"), getenv("USERPROFILE"))
	if home == "" {
		return "", errors.New("there is no home folder to find Claude Code's sessions in; set $CLAUDE_CONFIG_DIR")
	}
	return filepath.Join(home, ".claude", "projects"), nil
}
