package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/steno/steno"
	"github.com/steno/steno/internal/backoff"
)

// Reconnect is the loop behind a [Live]: it keeps one connection going after another.
type Reconnect struct {
	// Server names the server in messages, such as "Codex".
	Server string
	// Follow records over one connection until that ends. It reports whether it had connected.
	Follow func(ctx context.Context) (connected bool, err error)
	// Lasting lists the errors of Follow that another connection cannot mend.
	Lasting []error
	// MinBackoff and MaxBackoff bound the wait before connecting again, which doubles
	// from the one to the other. The defaults are 250 ms and 30 s.
	MinBackoff, MaxBackoff time.Duration
	// Logger, if set, is warned of each drop.
	Logger *slog.Logger
}

// Run returns nil when ctx ends. It returns an error if rec's gate is closed, rec fails, the
// first connection fails, or an error is lasting.
func (r Reconnect) Run(ctx context.Context, rec *steno.Recorder) error {
	if rec == nil || !rec.Emitting() {
		return fmt.Errorf("observing %s: it takes a recorder with its gate open", r.Server)
	}
	shortest := cmp.Or(max(r.MinBackoff, 0), 250*time.Millisecond)
	longest := max(cmp.Or(r.MaxBackoff, 30*time.Second), shortest)
	wait := backoff.Wait{Next: shortest, Limit: longest}
	for first := true; ; first = false {
		began := time.Now()
		connected, err := r.Follow(ctx)
		switch {
		case rec.Err() != nil:
			return rec.Err()
		case ctx.Err() != nil:
			return nil
		case first && !connected, r.isLasting(err):
			return fmt.Errorf("observing %s: %w", r.Server, err)
		case connected && time.Since(began) > wait.Next:
			wait.Next = shortest
		}
		if r.Logger != nil {
			r.Logger.Warn("not connected to "+r.Server+"; trying again", "cause", err)
		}
		wait.Sleep(ctx)
	}
}

func (r Reconnect) isLasting(err error) bool {
	is := func(target error) bool { return errors.Is(err, target) }
	return is(steno.ErrClosed) || is(ErrUnauthorized) || slices.ContainsFunc(r.Lasting, is)
}
