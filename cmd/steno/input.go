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
	file, err := os.Open(path)
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		return in, nil, fmt.Errorf("%s: %w", path, cause.Err)
	}
	if info, err := file.Stat(); err == nil && info.IsDir() {
		_ = file.Close() // nothing was written
		return in, nil, fmt.Errorf("%s: is a folder (name one file in it)", path)
	}
	r, stop := interruptible(cmd.Context(), file)
	return capture.File{Name: path, Reader: r}, func() { stop(); _ = file.Close() }, nil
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
