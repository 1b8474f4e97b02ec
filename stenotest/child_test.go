package stenotest_test

import (
	"os"
	"os/exec"
	"testing"
)

const childVariable = "STENOTEST_CHILD"

// failing runs f as the test's body in a process of its own, where it must fail,
// and returns what that printed. subtests is "", or "/" and a pattern to run.
func failing(t *testing.T, subtests string, f func()) string {
	t.Helper()
	if os.Getenv(childVariable) != "" {
		f()
		t.SkipNow()
	}
	cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.v", "-test.run=^"+t.Name()+"$"+subtests)
	cmd.Env = append(os.Environ(), childVariable+"=1", "STENO_UPDATE=")
	out, err := cmd.CombinedOutput()
	if err == nil {
		t.Fatalf("the kit found no fault:\n%s", out)
	}
	return string(out)
}
