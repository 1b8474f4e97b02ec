//go:build unix

package child

import (
	"os/exec"
	"sync"
	"syscall"
)

// A group is a child process with its descendants.
type group struct {
	pid int
	end func() // kills them all; only the first call acts, since ids are reused
}

// startGroup starts cmd in a session of its own, where neither the terminal's
// signals nor its job control reach it.
func startGroup(cmd *exec.Cmd) (group, error) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := cmd.Start(); err != nil {
		return group{}, err
	}
	pid := cmd.Process.Pid
	return group{pid, sync.OnceFunc(func() { _ = syscall.Kill(-pid, syscall.SIGKILL) })}, nil
}
