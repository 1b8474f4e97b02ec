//go:build unix

package claude

import (
	"errors"
	"os"
	"os/exec"
	"syscall"
)

// detach keeps the terminal's signals from cmd.
func detach(cmd *exec.Cmd) { cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true} }

// tryLock keeps other senders from a file until it is closed. It fails only if one has it.
func tryLock(file *os.File) bool {
	return !errors.Is(syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB), syscall.EWOULDBLOCK)
}
