//go:build !windows

package kimi

import (
	"errors"
	"os"
	"syscall"
)

// alive reports whether a process exists, be it another user's.
func alive(pid int) bool {
	p, err := os.FindProcess(pid)
	if err != nil {
		return false
	}
	defer p.Release() //nolint:errcheck // It cannot fail here.
	err = p.Signal(syscall.Signal(0))
	return err == nil || errors.Is(err, os.ErrPermission)
}
