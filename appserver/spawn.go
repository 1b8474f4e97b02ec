package appserver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/steno/steno"
	"github.com/steno/steno/appserver/internal/capturing"
	"github.com/steno/steno/appserver/internal/rpc"
)

// Spawn starts `codex app-server`, connects to it over stdio and initializes it.
// ctx bounds only that; Codex then runs until [Conn.Close], or until this process
// ends.
//
// Codex gets a process group of its own, so Ctrl-C at a terminal does not reach
// it: what becomes of a running turn is the caller's choice.
//
// A recorder serves one connection at a time, and can take another once that one
// is closed. rec must not be nil: steno.New(nil, nil) is one that records nothing.
func Spawn(ctx context.Context, rec *steno.Recorder, opts *Options) (*Conn, error) {
	if rec == nil {
		return nil, errors.New("starting Codex: the recorder is nil")
	}
	if err := ctx.Err(); err != nil {
		return nil, fmt.Errorf("starting Codex: %w", err)
	}
	o := orZero(opts)
	// The program is found from here and not from Dir, as the user meant it.
	binary, err := exec.LookPath(cmp.Or(o.Binary, "codex"))
	if err == nil {
		binary, err = filepath.Abs(binary)
	}
	if err != nil {
		return nil, fmt.Errorf("starting Codex: %w", err)
	}
	// Starting in a missing folder would blame the program.
	if _, err := os.Stat(cmp.Or(o.Dir, ".")); err != nil {
		return nil, fmt.Errorf("starting Codex: its working directory: %w", err)
	}
	cmd := exec.Command(binary, append([]string{"app-server"}, o.Args...)...)
	cmd.Env = o.Env
	cmd.Dir = o.Dir
	stdio, err := rpc.StartStdio(cmd, o.MaxLine)
	if err != nil {
		return nil, fmt.Errorf("starting Codex: %w", err)
	}
	wire := rpc.New(ctx, stdio, rpc.Options{
		ClientName: o.ClientName, ClientVersion: o.ClientVersion,
		Experimental: o.Experimental || rec.Emitting(), CallTimeout: o.CallTimeout,
	})
	var capture *capturing.Writer
	if o.Capture != nil {
		capture = capturing.NewWriter(o.Capture, rec.Redactor())
	}
	return newConn(wire, rec, o.Handler, capture).initialize(ctx)
}
