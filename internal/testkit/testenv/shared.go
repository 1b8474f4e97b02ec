package testenv

import (
	"bufio"
	"io"
	"net"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"
)

// A SharedCodex is a real app-server that any number of clients can connect to.
type SharedCodex struct {
	// URL is where it listens.
	URL string
	// Kill ends it at once. The end of the test does so too.
	Kill func()
}

// Loopback is the address that has Codex choose a free port.
const Loopback = "ws://127.0.0.1:0"

var listening = regexp.MustCompile(`ws://127\.0\.0\.1:\d+`)

// ShareCodex starts the command that appServer makes, as stenotest's
// Codex.AppServer does, and waits until it listens on address: [Loopback], an
// earlier server's URL, or unix://PATH.
func ShareCodex(t testing.TB, appServer func(args ...string) *exec.Cmd, address string, args ...string) *SharedCodex {
	t.Helper()
	cmd := appServer(append([]string{"--listen", address}, args...)...)
	stderr, err := cmd.StderrPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		t.Fatalf("testenv: starting Codex: %v", err)
	}
	release := tether(t, cmd.Process)
	s := &SharedCodex{URL: address, Kill: sync.OnceFunc(func() {
		release()
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})}
	t.Cleanup(s.Kill)

	const limit = time.Minute
	deadline := time.Now().Add(limit)
	defer time.AfterFunc(limit, s.Kill).Stop()
	path, unix := strings.CutPrefix(address, "unix://")
	if !unix {
		var said string
		for lines := bufio.NewScanner(stderr); !listening.MatchString(said); said += lines.Text() + "\n" {
			if !lines.Scan() {
				t.Fatalf("testenv: Codex does not listen:\n%s", said)
			}
		}
		s.URL = listening.FindString(said)
	}
	go func() { _, _ = io.Copy(io.Discard, stderr) }()
	// Codex says nothing when a unix socket is ready.
	for ; unix; time.Sleep(10 * time.Millisecond) {
		if conn, err := net.Dial("unix", path); err == nil {
			_ = conn.Close()
			break
		} else if time.Now().After(deadline) {
			t.Fatalf("testenv: Codex does not listen: %v", err)
		}
	}
	return s
}
