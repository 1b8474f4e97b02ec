// Package render writes transcripts for people to read.
package render

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/steno/steno/envelope"
	"github.com/steno/steno/usage"
)

// Options configure a [Text].
type Options struct {
	Color, Live bool
}

// Text is a sink that writes the text format.
type Text struct {
	w    io.Writer
	bill usage.Tokens
}

// NewText returns a Text that writes to w.
func NewText(w io.Writer, _ Options) *Text { return &Text{w: w} }

// Write prints batch.
func (t *Text) Write(_ context.Context, batch []envelope.Envelope) error {
	for _, e := range batch {
		t.bill = t.bill.Add(e.Tokens())
		if body := e.Text + e.ToolInputJSON + e.ToolResult; body != "" && !e.Ephemeral {
			if _, err := fmt.Fprintf(t.w, "%s\n  %s\n", Harmless(string(e.Kind)), strings.ReplaceAll(Harmless(body), "\n", "\n  ")); err != nil {
				return err
			}
		}
	}
	return nil
}

// Close prints the bill.
func (t *Text) Close() error {
	_, err := fmt.Fprintf(t.w, "%d tokens in, %d out\n", t.bill.Input, t.bill.Output)
	return err
}
