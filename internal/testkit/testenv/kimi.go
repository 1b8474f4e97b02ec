package testenv

import (
	"os/exec"
	"sync"
	"testing"
)

// The pinned versions of Kimi Code. The Makefile installs the same ones.
const (
	LockKimi     = "0.27.0" // the last that writes a lock
	InstanceKimi = "0.28.0" // the first that writes instance files
	NewKimi      = "2.1.0"  // has the transcript stream
)

// KimiVersions returns the pinned versions of Kimi Code, oldest first.
func KimiVersions() []string { return []string{LockKimi, InstanceKimi, NewKimi} }

// Kimi returns the command that runs a pinned version, on a Node.js that suits it.
func Kimi(t testing.TB, version string, args ...string) *exec.Cmd {
	t.Helper()
	main := Tool(t, "kimi-"+version+"/node_modules/@moonshot-ai/kimi-code/dist/main.mjs")
	return exec.Command(Tool(t, "node/bin/node"), append([]string{main}, args...)...)
}

// Spawn starts cmd, which is killed if the test binary dies. The channel is
// closed once it has ended; kill ends it at once, and waits for that.
func Spawn(t testing.TB, cmd *exec.Cmd) (ended <-chan struct{}, kill func()) {
	t.Helper()
	if err := cmd.Start(); err != nil {
		t.Fatalf("testenv: %v", err)
	}
	release, done := tether(t, cmd.Process), make(chan struct{})
	go func() {
		defer close(done)
		_ = cmd.Wait()
		release()
	}()
	return done, sync.OnceFunc(func() {
		_ = cmd.Process.Kill()
		<-done
	})
}
