package main

import (
	"context"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/steno/steno"
	"github.com/steno/steno/cmd/steno/internal/demo"
	"github.com/steno/steno/store"
)

func newDemoCommand() *cobra.Command {
	site := siteFlags{address: "127.0.0.1:0"}
	cmd := &cobra.Command{
		Use:   "demo [flags]",
		Short: "Watch a recorded session in the viewer, with no Codex needed",
		Long: `Play a recording of a Codex session at its own pace, and serve it to your browser.
Codex really ran its commands and patches; the model's part is scripted.

It serves until Ctrl-C, from a temporary store that it then removes. Your own store
is not touched.`,
		Example:           "  steno demo",
		Args:              onlyFlags,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              func(cmd *cobra.Command, _ []string) error { return runDemo(cmd, &site) },
	}
	site.bindListen(cmd)
	return cmd
}

func runDemo(cmd *cobra.Command, flags *siteFlags) (err error) {
	folder, err := os.MkdirTemp("", "steno-demo-")
	if err != nil {
		return err
	}
	defer func() { err = addError(err, os.RemoveAll(folder)) }()
	where := storeFlag(filepath.Join(folder, "steno.db"))
	return flags.host(cmd, &where, func(ctx context.Context, s store.Store, served *site) error {
		if err := demo.Play(ctx, steno.Tee(s, served.live(s)...)); ctx.Err() != nil {
			return nil
		} else if err != nil {
			return err
		}
		warnf(cmd.ErrOrStderr(), "the recording has ended; still serving it")
		return nil
	})
}
