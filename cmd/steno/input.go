package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/spf13/cobra"

	"github.com/steno/steno/internal/capture"
)

// openInput opens the file at path, or stdin for "-". A read that waits for a
// pipe or a terminal ends with the command's context.
func openInput(cmd *cobra.Command, path string) (in capture.File, release func(), err error) {
	if path == "-" {
		r, release := interruptible(cmd.Context(), cmd.InOrStdin())
		return capture.File{Name: "stdin", Reader: r}, release, nil
	}
	file, err := openFile(cmd.Context(), path)
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		return in, nil, fmt.Errorf("%s: %w", path, cause.Err)
	} else if err != nil {
		return in, nil, err
	}
	if info, err := file.Stat(); err == nil && info.IsDir() {
		_ = file.Close() // nothing was written
		return in, nil, fmt.Errorf("%s: is a folder (name one file in it)", path)
	}
	r, stop := interruptible(cmd.Context(), file)
	return capture.File{Name: path, Reader: r}, func() { stop(); _ = file.Close() }, nil
}

// openFile is os.Open, but ends with ctx: opening a FIFO waits for its writer.
func openFile(ctx context.Context, path string) (*os.File, error) {
	type result struct {
		file *os.File
		err  error
	}
	opened := make(chan result)
	go func() {
		file, err := os.Open(path)
		select {
		case opened <- result{file, err}:
		case <-ctx.Done():
			_ = file.Close() // nothing was written
		}
	}()
	select {
	case r := <-opened:
		return r.file, r.err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// interruptible returns a reader of r that fails once ctx ends. A read of stdin
// cannot be cancelled, so it is left to a goroutine, which ends with that read.
func interruptible(ctx context.Context, r io.Reader) (_ io.Reader, release func()) {
	if file, ok := r.(*os.File); ok {
		if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
			return r, func() {} // it never waits
		}
	}
	out, in := io.Pipe()
	go func() {
		_, err := io.Copy(in, r)
		in.CloseWithError(err)
	}()
	stop := context.AfterFunc(ctx, func() { in.CloseWithError(ctx.Err()) })
	return out, func() { stop(); out.CloseWithError(nil) }
}
