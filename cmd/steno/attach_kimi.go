package main

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/steno/steno"
	"github.com/steno/steno/kimi"
)

// checkKimi refuses a malformed kimi:// address, and the flags that are Codex's alone.
func checkKimi(cmd *cobra.Command, url string) error {
	for _, name := range []string{"token-file", "idle"} {
		if cmd.Flags().Changed(name) {
			return usagef("--%s is for Codex, and does not apply to kimi://", name)
		}
	}
	_, err := kimi.ParseAddress(url)
	return err
}

func (f *attachFlags) observeKimi(ctx context.Context, rec *steno.Recorder, url string) error {
	server, err := kimi.ParseAddress(url)
	if err != nil {
		return err
	}
	session, _, _ := strings.Cut(f.observe.ThreadID, "/") // a sub-agent comes with its session
	return kimi.Observe(ctx, rec, &kimi.ObserveOptions{Discover: server, ThreadID: session, Logger: f.observe.Logger})
}
