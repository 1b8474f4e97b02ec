package schema_test

import (
	"fmt"
	"log"
	"os"

	"github.com/steno/steno/schema"
)

func ExampleCheck() {
	report, err := schema.Check(os.DirFS("codex-0.177"))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("safe:", report.Safe())
	for _, finding := range report.Unchecked {
		fmt.Println(finding)
	}
	// Output:
	// safe: true
	// client request thread/rollback: only an older Codex has it
}
