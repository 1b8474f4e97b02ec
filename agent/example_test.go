package agent_test

import (
	"fmt"

	"github.com/steno/steno/agent"
	"github.com/steno/steno/appserver"
	"github.com/steno/steno/examples/toyagent"
	"github.com/steno/steno/kimi"
)

func ExampleTable() {
	agents := agent.Table{appserver.Agent("1.0"), kimi.Agent(), toyagent.Agent()}

	served, _ := agents.ByAddress("ws://127.0.0.1:4500")
	filed, _ := agents.ByFirstLine([]byte("toy 1"))
	fmt.Println(served.Name, filed.Name)
	// Output: codex toy
}
