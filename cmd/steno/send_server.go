package main

import (
	"cmp"
	"os"
	"path/filepath"
)

const (
	serverVariable = "STENO_SERVER"
	fallbackServer = "ws://127.0.0.1:8937"
)

// chooseServer returns the server that a line goes to.
func chooseServer(flag string, getenv func(string) string, exists func(path string) bool) string {
	if named := cmp.Or(flag, getenv(serverVariable)); named != "" {
		return named
	}
	codexHome := getenv("CODEX_HOME")
	if home := cmp.Or(getenv("HOME"), getenv("USERPROFILE")); codexHome == "" && home != "" {
		codexHome = filepath.Join(home, ".codex")
	}
	if socket := filepath.Join(codexHome, "app-server-control", "app-server-control.sock"); codexHome != "" && exists(socket) {
		return "unix://" + socket
	}
	return fallbackServer
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
