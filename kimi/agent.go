package kimi

import (
	"context"
	"errors"
	"strings"

	"github.com/steno/steno"
	"github.com/steno/steno/agent"
	"github.com/steno/steno/internal/sending"
	"github.com/steno/steno/kimi/internal/kimimap"
	"github.com/steno/steno/receipt"
)

// Agent returns Kimi Code as a row of an [agent.Table]: [Observe] and [Send], at the
// addresses of [ParseAddress].
func Agent() agent.Agent {
	return agent.Agent{Name: kimimap.Name, Schemes: []string{"kimi"}, Live: localServer{}, Sender: localServer{}}
}

type localServer struct{}

func (localServer) Check(server agent.Server, opts agent.ObserveOptions) error {
	if opts.Idle != 0 {
		return errors.New("an idle time does not apply to kimi://, since following a session does not keep it loaded")
	}
	_, err := ParseAddress(server.Address)
	return err
}

func (localServer) Observe(ctx context.Context, rec *steno.Recorder, server agent.Server, opts agent.ObserveOptions) error {
	where, err := ParseAddress(server.Address)
	if err != nil {
		return err
	}
	session, _, _ := strings.Cut(opts.ThreadID, "/") // a sub-agent comes with its session
	return Observe(ctx, rec, &ObserveOptions{Discover: where, ThreadID: session, Logger: opts.Logger})
}

func (localServer) Send(ctx context.Context, server agent.Server, line receipt.Line, opts agent.SendOptions) (receipt.Receipt, error) {
	where, err := ParseAddress(server.Address)
	if err != nil {
		return sending.Draft{ThreadID: line.ThreadID}.As(receipt.Refused, err.Error()), err
	}
	return Send(ctx, line, &SendOptions{Discover: where, Steer: opts.Steer})
}
