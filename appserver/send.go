package appserver

import (
	"context"

	"github.com/steno/steno/appserver/internal/sender"
	"github.com/steno/steno/receipt"
)

// SendOptions configures [Send]. Nil, like the zero value, means the defaults.
type SendOptions struct {
	// Dial configures the connection. Its Handler and Experimental are ignored.
	Dial DialOptions
}

// Send gives a line to a thread of the shared server at address, which is as for
// [Dial], and waits to see it in the thread. The error is only for a line, an
// address or options that make no sense, and comes with a refused receipt; every
// other outcome, the end of ctx included, is in the receipt alone.
//
// Send never repeats a line that Codex may have taken, answers none of Codex's
// requests, and leaves the turn running. It loads a thread only with the approval
// and sandbox settings that the thread last had.
func Send(ctx context.Context, address string, line receipt.Line, opts *SendOptions) (receipt.Receipt, error) {
	return sender.Send(ctx, address, line, orZero(opts).Dial.rpc())
}
