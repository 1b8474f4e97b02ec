package codex

import (
	"os"
	"path/filepath"
)

// Name is details.agent on the session_started of Codex's threads.
const Name = "codex"

// Home returns the folder in which Codex keeps this user's configuration and sessions.
func Home() (string, error) {
	if home := os.Getenv("CODEX_HOME"); home != "" {
		return home, nil
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return "", err
	}
	return filepath.Join(home, ".codex"), nil
}
