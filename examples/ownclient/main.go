// Ownclient is a program that has its own JSON-RPC client for Codex, and only shows
// steno the traffic. It runs one turn and writes the transcript as JSON lines.
//
//	go run ./examples/ownclient "What is in this folder?"
//
// What steno adds to such a program is the type tap and the capabilities in converse.
package main

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"io"
	"log"
	"os"
	"os/exec"

	"github.com/sourcegraph/jsonrpc2"

	"github.com/steno/steno"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: ownclient PROMPT")
	}
	if err := run(context.Background(), exec.Command("codex", "app-server"), os.Args[1], os.Stdout); err != nil {
		log.Fatal(err)
	}
}

// A tap is a [jsonrpc2.ObjectStream] that shows each line to a recorder.
type tap struct {
	ctx context.Context
	rec *steno.Recorder
	in  *bufio.Reader
	io.WriteCloser
}

func (t tap) ReadObject(v any) error {
	line, err := t.in.ReadBytes('\n')
	if err != nil {
		return err
	}
	// Received waits while the sink is behind, which slows Codex and loses nothing.
	if err := t.rec.Received(t.ctx, line); err != nil {
		return err
	}
	return json.Unmarshal(line, v)
}

func (t tap) WriteObject(v any) error {
	line, err := json.Marshal(v)
	if err != nil {
		return err
	}
	// Before the write, so that the recorder knows a request ahead of its response.
	if err := t.rec.Sent(t.ctx, line); err != nil {
		return err
	}
	_, err = t.Write(append(line, '\n'))
	return err
}

func run(ctx context.Context, codex *exec.Cmd, prompt string, out io.Writer) (err error) {
	rec := steno.New(steno.JSONLines(out), &steno.Options{Emit: true, NoEphemeral: true})
	defer func() { err = errors.Join(err, rec.Close(ctx)) }()

	stdin, err := codex.StdinPipe()
	if err != nil {
		return err
	}
	stdout, err := codex.StdoutPipe()
	if err != nil {
		return err
	}
	if err := codex.Start(); err != nil {
		return err
	}

	turnEnded := make(chan string, 1) // the id of the thread
	conn := jsonrpc2.NewConn(ctx, tap{ctx, rec, bufio.NewReader(stdout), stdin}, jsonrpc2.HandlerWithError(
		func(_ context.Context, _ *jsonrpc2.Conn, req *jsonrpc2.Request) (any, error) {
			var params struct{ ThreadID string }
			if req.Method == "turn/completed" && json.Unmarshal(*req.Params, &params) == nil {
				turnEnded <- params.ThreadID
			}
			if !req.Notif {
				return nil, &jsonrpc2.Error{Code: jsonrpc2.CodeMethodNotFound, Message: "not handled"}
			}
			return nil, nil
		}))
	err = converse(ctx, conn, rec, prompt, turnEnded)

	// Codex exits at the end of its input. Read its output to the end before Wait.
	_ = stdin.Close()
	for {
		select {
		case <-turnEnded:
		case <-conn.DisconnectNotify():
			return errors.Join(err, codex.Wait())
		}
	}
}

func converse(ctx context.Context, conn *jsonrpc2.Conn, rec *steno.Recorder, prompt string, turnEnded <-chan string) error {
	type object = map[string]any
	err := conn.Call(ctx, "initialize", object{
		"clientInfo": object{"name": "ownclient", "version": "1"},
		// Raw events make the bill exact, and need the experimental API.
		"capabilities": object{
			"experimentalApi":           rec.Emitting(),
			"optOutNotificationMethods": append(rec.OptOut(), "rawResponseItem/completed"),
		},
	}, nil)
	if err != nil {
		return err
	}
	if err := conn.Notify(ctx, "initialized", nil); err != nil {
		return err
	}
	var started struct{ Thread struct{ ID string } }
	if err := conn.Call(ctx, "thread/start", object{"experimentalRawEvents": rec.Emitting()}, &started); err != nil {
		return err
	}
	input := []object{{"type": "text", "text": prompt}}
	if err := conn.Call(ctx, "turn/start", object{"threadId": started.Thread.ID, "input": input}, nil); err != nil {
		return err
	}
	for {
		select {
		case thread := <-turnEnded:
			if thread == started.Thread.ID { // and not a sub-agent
				return nil
			}
		case <-conn.DisconnectNotify():
			return errors.New("the connection ended before the turn did")
		}
	}
}
