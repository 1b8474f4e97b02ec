package sqlite

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
)

// DefaultPath returns the path of steno/steno.db in the user's data folder. That is
// %LocalAppData% on Windows, ~/Library/Application Support on macOS, and elsewhere
// $XDG_DATA_HOME or ~/.local/share. It creates nothing.
func DefaultPath() (string, error) { return defaultPath(runtime.GOOS) }

func defaultPath(goos string) (string, error) {
	folder := os.Getenv("XDG_DATA_HOME")
	inHome := ".local/share"
	switch goos {
	case "windows":
		folder = os.Getenv("LocalAppData")
		inHome = "AppData/Local"
	case "darwin":
		folder = ""
		inHome = "Library/Application Support"
	}
	if !filepath.IsAbs(folder) {
		home, err := os.UserHomeDir()
		if err != nil {
			return "", fmt.Errorf("finding the user's data folder: %w", err)
		}
		folder = filepath.Join(home, inHome)
	}
	return filepath.Join(folder, "steno", "steno.db"), nil
}
