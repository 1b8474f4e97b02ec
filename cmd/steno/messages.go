package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"os"
	"strings"
	"syscall"

	"github.com/steno/steno/cmd/steno/internal/render"
)

// A usageError is a command line that is wrong in a way that cobra cannot see.
type usageError struct{ error }

func usagef(format string, args ...any) error {
	return usageError{fmt.Errorf(format, args...)}
}

// warnf writes one message for people. What it quotes cannot drive the terminal.
func warnf(stderr io.Writer, format string, args ...any) {
	message := strings.TrimPrefix(fmt.Sprintf(format, args...), "steno: ")
	_, _ = fmt.Fprintln(stderr, "steno:", render.Harmless(message)) // nowhere is left to report to
}

// addError joins two errors, unless one of them only repeats the other.
func addError(err, next error) error {
	switch {
	case next == nil || errors.Is(err, next):
		return err
	case err == nil || errors.Is(next, err):
		return next
	}
	return errors.Join(err, next)
}

// readerLeft reports whether err is from a closed stdout. Any other broken pipe,
// such as one to Codex or to NATS, is a failure that must be told.
func readerLeft(err error) bool {
	failed, ok := errors.AsType[*fs.PathError](err)
	return ok && failed.Path == os.Stdout.Name() && errors.Is(failed, syscall.EPIPE)
}

// count returns n with its noun, as in "1 line" and "2 lines".
func count[N int | int64](n N, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}

// remarks is a log handler that words each record as steno's other messages are.
type remarks struct{ stderr io.Writer }

func (remarks) Enabled(_ context.Context, level slog.Level) bool { return level >= slog.LevelInfo }
func (r remarks) WithAttrs([]slog.Attr) slog.Handler             { return r }
func (r remarks) WithGroup(string) slog.Handler                  { return r }

func (r remarks) Handle(_ context.Context, record slog.Record) error {
	text := record.Message
	for attr := range record.Attrs {
		text += ": " + attr.Value.String()
	}
	warnf(r.stderr, "%s", text)
	return nil
}
