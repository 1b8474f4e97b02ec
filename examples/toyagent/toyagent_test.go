package toyagent

import (
	"testing"

	"github.com/steno/steno/agent"
	"github.com/steno/steno/agent/agenttest"
)

func TestTheToyKeepsTheRules(t *testing.T) {
	table := agent.Table{Agent()}
	toy, ok := table.ByFirstLine([]byte("toy 1"))
	if !ok {
		t.Fatal("the table does not find the toy")
	}
	agenttest.Files(t, toy, "testdata")
}
