// Package watch stores the sessions in agents' own files.
//
// Use [Import] to take in files once, and [Run] to follow the agents' folders for good.
// Both add only what the store lacks, and keep their place in each file, so they can be
// repeated, killed, and mixed with live recording. [ReadStatus] says how far they are.
package watch

import (
	"sync"
	"time"

	"github.com/steno/steno"
	"github.com/steno/steno/agent"
)

// abandonedAfter is how long a file lies untouched before its open turn is lost.
const abandonedAfter = time.Hour

// Options configure [Import] and [Run].
type Options struct {
	// Agents are those whose files are read. A file that none recognizes goes to the first.
	Agents agent.Table
	// Recorder has the options for redaction and labels. Its others are set here.
	Recorder steno.Options
	// Restore is the id of a deleted thread to store again.
	Restore string

	// OnProblem is told of each bad file or line and each damaged thread, which stop no
	// others. OnProgress is told of each file that is done. They are called one at a time.
	OnProblem  func(error)
	OnProgress func(done, total int)

	// Sweep is how often Run looks at every file, for what no event told it. The default is 30 s.
	Sweep time.Duration
	// MaxWatches is how many folders Run asks the system for events of: those with the
	// newest files. The default is 1,024.
	MaxWatches int
	// Busy, if set, is read-locked during each call to the store. Whoever locks it can
	// suspend the process without holding up other writers.
	Busy *sync.RWMutex
}

// A Summary says what an import did.
type Summary struct {
	// Files counts those looked at, and Bad those that could not be imported in full.
	Files, Bad int
	// Threads counts those in the files, and Removed those passed over as deleted.
	Threads, Removed int
	// Drift counts the rows that were left out as unknown, by agent and kind.
	Drift map[string]int
}
