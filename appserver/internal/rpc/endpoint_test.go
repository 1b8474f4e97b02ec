package rpc

import (
	"errors"
	"path/filepath"
	"testing"
)

// Nothing is dialled here.
func TestATokenGoesInTheClearOnlyToLoopback(t *testing.T) {
	for address, allowed := range map[string]bool{
		"ws://127.0.0.1:1": true, "ws://[::1]:1": true, "ws://localhost:1": true, "wss://codex.invalid": true, "unix://s": true,
		"ws://codex.invalid": false, "ws://192.0.2.1:1": false, "ws://127.0.0.1.invalid": false, "ws://localhost.invalid": false,
	} {
		e, err := newEndpoint(address, &Options{Token: "secret"})
		if allowed && err != nil || !allowed && !errors.Is(err, errInTheClear) {
			t.Errorf("%s: got %v", address, err)
		}
		if err == nil && e.transport.Proxy != nil && address != "wss://codex.invalid" {
			t.Errorf("%s may go through a proxy", address)
		}
	}
	if err := onlyLoopback("tcp", "192.0.2.1:1", nil); !errors.Is(err, errInTheClear) {
		t.Errorf("for a localhost that resolves to another host, got %v", err)
	}
}

func TestTheDefaultSocketIsInCodexHome(t *testing.T) {
	home := t.TempDir()
	t.Setenv("CODEX_HOME", home)
	if path, err := socketPath(""); err != nil || path != filepath.Join(home, "app-server-control", "app-server-control.sock") {
		t.Errorf("got %q, %v", path, err)
	}
}
