package testenv

import (
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"testing"
)

// tether kills p if this process dies before release is called: a timeout or a
// signal runs no cleanups. A shell waits on a pipe that only this process holds.
// On Windows it does nothing.
func tether(t testing.TB, p *os.Process) (release func()) {
	t.Helper()
	if runtime.GOOS == "windows" {
		return func() {}
	}
	shell := exec.Command("/bin/sh", "-c", `read -r line; kill -9 "$0"`, strconv.Itoa(p.Pid))
	_, err := shell.StdinPipe()
	if err == nil {
		err = shell.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	return func() {
		_ = shell.Process.Kill()
		_ = shell.Wait()
	}
}
