package appserver

import (
	"context"

	"github.com/steno/steno"
	"github.com/steno/steno/agent"
	"github.com/steno/steno/internal/codex"
	"github.com/steno/steno/receipt"
	"github.com/steno/steno/rollout"
)

// TokenVariable names the variable in which steno's commands look for a shared server's token.
const TokenVariable = "STENO_CODEX_TOKEN"

// Agent returns Codex as a row of an [agent.Table]: its rollouts, [Observe] and [Send].
// clientVersion is as in [Options].
func Agent(clientVersion string) agent.Agent {
	shared := sharedServer{clientVersion}
	return agent.Agent{
		Name:          codex.Name,
		Schemes:       []string{"ws", "wss", "unix"},
		TokenVariable: TokenVariable,
		Files:         &rollout.Files{},
		Live:          shared,
		Sender:        shared,
	}
}

type sharedServer struct{ clientVersion string }

func (s sharedServer) dialOptions(server agent.Server) DialOptions {
	return DialOptions{Token: server.Token, TokenFile: server.TokenFile, ClientVersion: s.clientVersion}
}

func (sharedServer) Check(agent.Server, agent.ObserveOptions) error { return nil }

func (s sharedServer) Observe(ctx context.Context, rec *steno.Recorder, server agent.Server, opts agent.ObserveOptions) error {
	return Observe(ctx, rec, server.Address, &ObserveOptions{
		Dial: s.dialOptions(server), ThreadID: opts.ThreadID, Idle: opts.Idle, Logger: opts.Logger,
	})
}

// Send has no use for opts.Steer, since a line to Codex always joins a running turn.
func (s sharedServer) Send(ctx context.Context, server agent.Server, line receipt.Line, _ agent.SendOptions) (receipt.Receipt, error) {
	return Send(ctx, server.Address, line, &SendOptions{Dial: s.dialOptions(server)})
}
