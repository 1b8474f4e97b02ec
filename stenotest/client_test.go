package stenotest_test

import (
	"bufio"
	"encoding/json"
	"io"
	"os"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/steno/steno/stenotest"
)

type object = map[string]any

// A client speaks just enough JSON-RPC to drive one thread.
type client struct {
	t      *testing.T
	stdin  io.Writer
	stdout *bufio.Reader
	lastID int64
	thread string
	seen   []gjson.Result
}

// start runs Codex until the test ends, and starts a thread.
func start(t *testing.T, codex *stenotest.Codex, threadParams object) *client {
	t.Helper()
	cmd := codex.AppServer()
	cmd.Stderr = t.Output()
	cmd.WaitDelay = time.Second
	stdin, err := cmd.StdinPipe()
	must(t, err)
	stdout, err := cmd.StdoutPipe()
	must(t, err)
	must(t, cmd.Start())
	watchdog := time.AfterFunc(2*time.Minute, func() { _ = cmd.Process.Signal(os.Kill) })
	t.Cleanup(func() {
		defer watchdog.Stop()
		stdin.Close()
		_, _ = io.Copy(io.Discard, stdout)
		_ = cmd.Wait()
	})

	c := &client{t: t, stdin: stdin, stdout: bufio.NewReader(stdout)}
	c.call("initialize", object{
		"clientInfo":   object{"name": "stenotest", "version": "0"},
		"capabilities": object{"experimentalApi": true},
	})
	c.send(object{"method": "initialized"})
	c.thread = c.call("thread/start", threadParams).Get("thread.id").Str
	return c
}

func (c *client) send(message object) {
	c.t.Helper()
	must(c.t, json.NewEncoder(c.stdin).Encode(message))
}

func (c *client) read() gjson.Result {
	c.t.Helper()
	line, err := c.stdout.ReadString('\n')
	if err != nil {
		c.t.Fatalf("reading from Codex: %v, after %v", err, c.seen)
	}
	message := gjson.Parse(line)
	c.seen = append(c.seen, message)
	return message
}

func (c *client) request(method string, params object) {
	c.t.Helper()
	c.lastID++
	c.send(object{"id": c.lastID, "method": method, "params": params})
}

func (c *client) call(method string, params object) gjson.Result {
	c.t.Helper()
	c.request(method, params)
	for {
		if m := c.read(); !m.Get("method").Exists() && m.Get("id").Int() == c.lastID {
			if m.Get("error").Exists() {
				c.t.Fatalf("%s: %s", method, m)
			}
			return m.Get("result")
		}
	}
}

// await reads up to the thread's next message with that method.
func (c *client) await(method string) gjson.Result {
	c.t.Helper()
	for {
		m := c.read()
		if m.Get("params.threadId").Str != c.thread {
			continue
		}
		switch m.Get("method").Str {
		case method:
			return m
		case "turn/completed":
			c.t.Fatalf("the turn ended before %s: %s", method, m)
		}
	}
}

func (c *client) begin(prompt string) {
	c.t.Helper()
	c.request("turn/start", object{"threadId": c.thread, "input": []object{{"type": "text", "text": prompt}}})
}

// finish waits for the running turn to end with status, and returns it.
func (c *client) finish(status string) gjson.Result {
	c.t.Helper()
	turn := c.await("turn/completed").Get("params.turn")
	if turn.Get("status").Str != status {
		c.t.Fatalf("the turn is not %s: %s", status, turn)
	}
	return turn
}

// values returns what is at path in the params of each message with that method.
func (c *client) values(method, path string) []string {
	var values []string
	for _, m := range c.seen {
		if v := m.Get("params." + path); m.Get("method").Str == method && v.Exists() {
			values = append(values, v.String())
		}
	}
	return values
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
