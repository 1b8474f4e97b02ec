package appserver

import (
	"io"
	"time"
)

// Options configures [Spawn]. Nil, like the zero value, means the defaults.
type Options struct {
	// Binary is the Codex program. The default is "codex", found in PATH.
	Binary string
	// Args follow "app-server" on the command line, as in {"-c", "model=o3"}.
	Args []string
	// Env is Codex's whole environment. Nil means that of this process.
	Env []string
	// Dir is Codex's working directory, and so the default folder of its threads.
	Dir string

	// ClientName and ClientVersion tell Codex, and through it the model's provider,
	// who is calling. The defaults are "steno" and "0".
	ClientName, ClientVersion string
	// Experimental asks for Codex's experimental API also while the recorder's gate
	// is off. With the gate on it is always asked for.
	Experimental bool
	// Handler answers Codex's requests. Nil declines them all.
	Handler Handler

	// CallTimeout is how long Codex may take to respond to a call, or to start a turn that
	// it has accepted; the default is a minute. It does not bound a running turn. Nor does it
	// count time in which a sink holds up Codex's output, which the recorder's stall timeout bounds.
	CallTimeout time.Duration
	// MaxLine is the size in bytes of the longest message that is read; the default
	// is 256 MiB. A longer one is skipped and leaves a gap note in the transcript.
	MaxLine int

	// Capture, if set, gets both directions of the traffic, as "steno replay" and
	// stenotest.Golden read them. It is redacted as [ProxyOptions.Capture] is, and
	// written to as the traffic passes. Its error ends the connection.
	Capture io.Writer
}

// orZero returns what p points to, or the zero value if p is nil.
func orZero[T any](p *T) (v T) {
	if p != nil {
		v = *p
	}
	return v
}
