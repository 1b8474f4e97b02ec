//go:build unix

package main

import (
	"fmt"
	"os"
	"os/exec"
	"syscall"
)

// openWithoutWaiting makes it an error, and no hang, to open a pipe that no one reads.
const openWithoutWaiting = syscall.O_NONBLOCK

var passedSignals = []os.Signal{
	syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM, syscall.SIGUSR1, syscall.SIGUSR2,
}

// become replaces this process with cmd, and returns only if it cannot.
func become(cmd *exec.Cmd) error {
	return fmt.Errorf("starting %s: %w", cmd.Path, syscall.Exec(cmd.Path, cmd.Args, cmd.Environ()))
}

// exitLike ends this process as another has ended.
func exitLike(state *os.ProcessState) {
	if status, ok := state.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		// Go's runtime ignores some signals and turns others into a stack dump, so
		// the process becomes a shell and dies as that.
		script := fmt.Sprintf("ulimit -c 0; kill -%d $$; exit %d", status.Signal(), 128+status.Signal())
		_ = syscall.Exec("/bin/sh", []string{"sh", "-c", script}, nil)
		os.Exit(128 + int(status.Signal()))
	}
	os.Exit(state.ExitCode())
}
