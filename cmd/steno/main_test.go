package main

import (
	"log"
	"os"
	"path/filepath"
	"testing"
)

// TestMain keeps every test away from the store and the Claude Code sessions of whoever runs it.
func TestMain(m *testing.M) {
	folder, err := os.MkdirTemp("", "steno-test")
	if err == nil {
		err = os.Setenv("STENO_STORE", filepath.Join(folder, "steno.db"))
	}
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = os.RemoveAll(folder) }()
	_ = os.Setenv("STENO_CACHE", filepath.Join(folder, "cache"))
	_ = os.Setenv("CLAUDE_CONFIG_DIR", filepath.Join(folder, "claude"))
	_ = os.Unsetenv("COLUMNS")
	m.Run()
}
