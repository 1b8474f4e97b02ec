package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/steno/steno/appserver"
)

// tokenVariable names the variable with the server's token. No flag takes the token
// itself, since other users can read a command line.
const tokenVariable = appserver.TokenVariable

func bindCodex(cmd *cobra.Command, program *string) {
	*program = "codex"
	bindString(cmd, program, "codex", "the Codex program `BIN`")
}

// adviseInstall adds what to do to the error for a Codex that is not there.
func adviseInstall(err error) error {
	if errors.Is(err, exec.ErrNotFound) {
		return fmt.Errorf("%w (install Codex, or name it with --codex)", err)
	}
	return err
}

// codexEnv returns the environment without steno's own secrets, which a command of
// Codex's could print into the transcript and to the model.
func codexEnv() []string {
	return slices.DeleteFunc(os.Environ(), func(variable string) bool {
		switch name, value, _ := strings.Cut(variable, "="); strings.ToUpper(name) {
		case siteTokenVariable, forwardTokenVariable, tokenVariable, "NATS_PASSWORD", "NATS_TOKEN":
			return true
		case "NATS_USER": // alone, it is a token
			return os.Getenv("NATS_PASSWORD") == ""
		case "STENO_STORE":
			return urlScheme.MatchString(value) && strings.Contains(value, "@")
		}
		return false
	})
}
