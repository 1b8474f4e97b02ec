package forward

import (
	"log/slog"
	"time"
)

const (
	minBackoff, maxBackoff = time.Second, 30 * time.Second
	// minPoll and maxPoll pace the question of whether the server has persisted.
	minPoll, maxPoll = 50 * time.Millisecond, 5 * time.Second
	// cursorWait is how long Position waits for the server: far below a stall.
	cursorWait = 2 * time.Second
	maxGaps    = 5
	// maxLiveCount and maxLiveBytes bound the ephemerals that wait, over all threads.
	maxLiveCount, maxLiveBytes = 1024, 16 << 20
)

// Options configures a [Sink]. Nil means the defaults, and a number that is not
// positive means its own.
type Options struct {
	// BatchCount and BatchBytes bound what one Send carries. The defaults are 256
	// envelopes and 1 MiB. A larger canonical envelope goes alone; a larger ephemeral
	// one is dropped.
	BatchCount, BatchBytes int
	// WindowCount and WindowBytes bound the canonical envelopes that the server has
	// not persisted, over all threads. The defaults are 65,536 envelopes and 64 MiB
	// of JSON; one larger Write passes alone.
	WindowCount, WindowBytes int
	// Concurrency is how many calls to Send may overlap. The default is 8.
	Concurrency int
	// SendTimeout bounds one Send, which is then retried. The default is 30 s.
	SendTimeout time.Duration
	// Logger gets each failed Send, and each thread that stops.
	Logger *slog.Logger
}

func (o *Options) withDefaults() (opts Options) {
	if o != nil {
		opts = *o
	}
	orDefault(&opts.BatchCount, 256)
	orDefault(&opts.BatchBytes, 1<<20)
	orDefault(&opts.WindowCount, 1<<16)
	orDefault(&opts.WindowBytes, 64<<20)
	orDefault(&opts.Concurrency, 8)
	orDefault(&opts.SendTimeout, 30*time.Second)
	if opts.Logger == nil {
		opts.Logger = slog.New(slog.DiscardHandler)
	}
	return opts
}

func orDefault[T int | time.Duration](v *T, value T) {
	if *v <= 0 {
		*v = value
	}
}
