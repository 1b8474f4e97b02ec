package appserver_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/steno/steno/agent"
	"github.com/steno/steno/agent/agenttest"
	"github.com/steno/steno/appserver"
	"github.com/steno/steno/internal/testkit/corpus"
)

func TestCodexKeepsTheRulesOfAServer(t *testing.T) {
	eachCodex(t, func(t *testing.T, bin string) {
		p := newPost(t, bin)
		owned := p.used(nil)
		thread := agenttest.Thread{
			ID: owned.ID(), Run: func(prompt string) { p.run(owned, prompt) },
			Server: agent.Server{Address: p.url}, Absent: agent.Server{Address: "unix://" + filepath.Join(t.TempDir(), "none")},
		}
		agenttest.Live(t, appserver.Agent(""), thread)
		agenttest.Sender(t, appserver.Agent(""), thread)
	})
}

func TestCodexKeepsTheRulesOfFiles(t *testing.T) {
	t.Parallel()
	step := 3
	if testing.Short() {
		step = 24
	}
	for i, r := range corpus.All(t) {
		// After a rollback, a rollout needs the file before it.
		if !strings.HasSuffix(r.RolloutPath, ".jsonl") || strings.Contains(r.Name, "rollback") || i%step != 0 {
			continue
		}
		t.Run(r.Name, func(t *testing.T) {
			folder := t.TempDir()
			content, err := os.ReadFile(r.RolloutPath)
			if err == nil {
				err = os.WriteFile(filepath.Join(folder, "rollout.jsonl"), content, 0o600)
			}
			if err != nil {
				t.Fatal(err)
			}
			agenttest.Files(t, appserver.Agent(""), folder)
		})
	}
}
