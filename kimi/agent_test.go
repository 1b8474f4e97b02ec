package kimi

import (
	"path/filepath"
	"testing"

	"github.com/steno/steno/agent"
	"github.com/steno/steno/agent/agenttest"
	"github.com/steno/steno/internal/testkit/kimitest"
	"github.com/steno/steno/internal/testkit/testenv"
)

func TestKimiKeepsTheRulesOfAServer(t *testing.T) {
	t.Parallel()
	s := kimitest.Start(t, testenv.NewKimi)
	id := s.Session(t)
	thread := agenttest.Thread{
		ID:     id,
		Server: agent.Server{Address: "kimi://" + s.File},
		Absent: agent.Server{Address: "kimi://" + filepath.Join(t.TempDir(), "lock")},
		Run: func(prompt string) {
			s.Prompt(t, id, prompt)
			s.AwaitIdle(t, id)
		},
	}
	agenttest.Live(t, Agent(), thread)
	agenttest.Sender(t, Agent(), thread)
}
