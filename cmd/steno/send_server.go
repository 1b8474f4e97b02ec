package main

import (
	"cmp"
	"os"
	"path/filepath"

	"github.com/steno/steno/internal/codex"
)

const (
	serverVariable = "STENO_SERVER"
	fallbackServer = "ws://127.0.0.1:8937"
)

// chooseServer returns the server that a line goes to.
func chooseServer(flag string) string {
	if named := cmp.Or(flag, os.Getenv(serverVariable)); named != "" {
		return named
	}
	home, err := codex.Home()
	if err != nil {
		return fallbackServer
	}
	socket := filepath.Join(home, "app-server-control", "app-server-control.sock")
	if !exists(socket) {
		return fallbackServer
	}
	return "unix://" + socket
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
