package main

import (
	"os"
	"os/exec"
	"os/signal"
	"syscall"
)

const openWithoutWaiting = 0

var passedSignals = []os.Signal{os.Interrupt, syscall.SIGTERM}

// become runs cmd and exits as it does. It returns only if cmd does not start.
func become(cmd *exec.Cmd) error {
	signal.Notify(make(chan os.Signal, 1), os.Interrupt) // the console tells cmd itself
	err := cmd.Run()
	if cmd.ProcessState != nil {
		exitLike(cmd.ProcessState)
	}
	return err
}

// exitLike ends this process as another has ended.
func exitLike(state *os.ProcessState) { os.Exit(state.ExitCode()) }
