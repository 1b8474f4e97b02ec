package main

import (
	"os"
	"runtime/debug"
)

// collectLessOften is for a command that streams a great deal through a small heap, where
// a few more megabytes save a twentieth of the time. It sets GOGC, unless the user has.
func collectLessOften(percent int) {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(percent)
	}
}
