//go:build unix

package testenv

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"
)

func TestAServerDiesWithItsTestBinary(t *testing.T) {
	if os.Getenv("STENO_TEST_CHILD") != "" {
		// The server must not hang up by itself on a client that says nothing.
		fmt.Println(NATS(t, `ping_interval: "1h"`).URL)
		_, _ = io.Copy(io.Discard, os.Stdin)
		return
	}
	Tool(t, "bin/nats-server")
	child := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	child.Env = append(os.Environ(), "STENO_TEST_CHILD=1", "TMPDIR="+t.TempDir())
	_, inErr := child.StdinPipe()
	out, outErr := child.StdoutPipe()
	if err := errors.Join(inErr, outErr, child.Start()); err != nil {
		t.Fatal(err)
	}
	var url string
	_, scanErr := fmt.Fscanln(out, &url)
	conn, err := net.Dial("tcp", strings.TrimPrefix(url, "nats://"))
	_ = child.Process.Kill()
	_ = child.Wait()
	if err != nil {
		t.Fatal(scanErr, err)
	}
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(20 * time.Second))
	if _, err := io.Copy(io.Discard, conn); errors.Is(err, os.ErrDeadlineExceeded) {
		t.Error("the server still runs")
	}
}
