package testenv

import "testing"

// ClaudeVersion is the pinned version of Claude Code. The Makefile installs the same one.
const ClaudeVersion = "2.1.358"

// Claude returns the path of Claude Code's native binary.
func Claude(t testing.TB) string {
	t.Helper()
	return Tool(t, "claude-"+ClaudeVersion+"/node_modules/@anthropic-ai/claude-code-*/claude")
}
