package child

import (
	"fmt"
	"os/exec"
	"sync"
	"syscall"

	"golang.org/x/sys/windows"
)

// A group is a child process with its descendants.
type group struct {
	pid int
	end func() // kills them all; only the first call acts, since handles are reused
}

// startGroup starts cmd in a job object, and in a process group of its own, where
// the console's Ctrl-C does not reach it.
func startGroup(cmd *exec.Cmd) (group, error) {
	job, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return group{}, fmt.Errorf("creating a job object: %w", err)
	}
	end := sync.OnceFunc(func() {
		_ = windows.TerminateJobObject(job, 1)
		_ = windows.CloseHandle(job)
	})
	cmd.SysProcAttr = &syscall.SysProcAttr{CreationFlags: windows.CREATE_NEW_PROCESS_GROUP}
	if err := cmd.Start(); err != nil {
		end()
		return group{}, err
	}
	var assigned error
	err = cmd.Process.WithHandle(func(h uintptr) {
		assigned = windows.AssignProcessToJobObject(job, windows.Handle(h))
	})
	if err == nil {
		err = assigned
	}
	if err != nil {
		end()
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
		return group{}, fmt.Errorf("joining a job object: %w", err)
	}
	return group{cmd.Process.Pid, end}, nil
}
