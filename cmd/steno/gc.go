package main

import (
	"os"
	"runtime/debug"
)

// collectLessOften is for a command that streams a great deal through a small heap, where
// a few more megabytes save some of the time. The user's GOGC stands.
func collectLessOften() {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(150)
	}
}
