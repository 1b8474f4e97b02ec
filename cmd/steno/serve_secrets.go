package main

import (
	"os"
	"slices"
	"strings"
)

// codexEnv returns the environment without steno's own secrets, which a command of
// Codex's could print into the transcript and to the model.
func codexEnv() []string {
	return slices.DeleteFunc(os.Environ(), func(variable string) bool {
		switch name, value, _ := strings.Cut(variable, "="); strings.ToUpper(name) {
		case siteTokenVariable, tokenVariable, "NATS_PASSWORD", "NATS_TOKEN":
			return true
		case "NATS_USER": // alone, it is a token
			return os.Getenv("NATS_PASSWORD") == ""
		case "STENO_STORE":
			return urlScheme.MatchString(value) && strings.Contains(value, "@")
		}
		return false
	})
}
