package main

import (
	"errors"
	"fmt"
	"os"

	"github.com/steno/steno/agent"
	"github.com/steno/steno/appserver"
	"github.com/steno/steno/claude"
	"github.com/steno/steno/kimi"
)

// agents are those whose sessions steno records. Every command picks among them by this table.
var agents = agent.Table{
	appserver.Agent(version()),
	kimi.Agent(),
	claude.Agent(),
}

// serverAt returns the agent that listens at address, and the way to its server.
func serverAt(address, tokenFile string) (agent.Agent, agent.Server, error) {
	a, err := agents.ByAddress(address)
	if err != nil {
		return a, agent.Server{}, err
	}
	if tokenFile != "" && a.TokenVariable == "" {
		return a, agent.Server{}, fmt.Errorf("--token-file does not apply to %s://, which needs no token from you", a.Schemes[0])
	}
	return a, agent.Server{Address: address, Token: os.Getenv(a.TokenVariable), TokenFile: tokenFile}, nil
}

// adviseToken adds what to do to the error of a server that wants a token.
func adviseToken(a agent.Agent, err error) error {
	if errors.Is(err, agent.ErrUnauthorized) {
		return fmt.Errorf("%w (%s)", err, tokenAdvice(a))
	}
	return err
}

func tokenAdvice(a agent.Agent) string { return "give it with --token-file or $" + a.TokenVariable }
