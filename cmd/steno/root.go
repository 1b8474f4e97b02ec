package main

import (
	"cmp"
	"errors"
	"fmt"
	"runtime/debug"

	"github.com/spf13/cobra"
)

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "steno",
		Short: "Keep exact transcripts of coding agents' sessions",
		Long: `steno keeps exact transcripts of Codex, Claude Code and Kimi Code sessions: every
message, command, patch and token once, or a loud error.

Results go to stdout, and steno's own messages to stderr. The exit status is 0 for
success, 1 for a failure, 2 for a wrong command line, 130 if a signal cut the work
short, and 141 if stdout was closed. Later releases may add members to what --json
prints.`,
		Example: `  # Watch a recorded session in your browser
  steno demo

  # Store every session on this machine, and show them live
  steno watch --serve 7836

  # See what it cost, and where something was done
  steno usage --since 7d --by project
  steno search flaky migration test

  # Turn a captured app-server stream into a transcript
  steno replay --client client.jsonl server.jsonl > transcript.jsonl`,
		Version:       version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetVersionTemplate("steno {{.Version}}\n")
	for _, group := range []struct {
		title    string
		commands []*cobra.Command
	}{
		{"Record:", []*cobra.Command{newWatchCommand(), newRunCommand(), newProxyCommand(), newAttachCommand(), newImportCommand(), newReplayCommand()}},
		{"Use the store:", []*cobra.Command{newListCommand(), newShowCommand(), newSearchCommand(), newUsageCommand(), newVerifyCommand(), newServeCommand(), newBackupCommand(), newRmCommand(), newRedactCommand()}},
		{"Share:", []*cobra.Command{newForwardCommand(), newTokenCommand()}},
		{"", []*cobra.Command{newStatusCommand(), newServiceCommand(), newSendCommand(), newCheckCommand(), newDemoCommand()}},
	} {
		if group.title != "" {
			root.AddGroup(&cobra.Group{ID: group.title, Title: group.title})
		}
		for _, cmd := range group.commands {
			cmd.GroupID = group.title
			root.AddCommand(cmd)
		}
	}
	return root
}

// onlyFlags is cobra.NoArgs, which would call the argument an unknown command.
func onlyFlags(cmd *cobra.Command, args []string) error {
	if len(args) > 0 {
		return fmt.Errorf("%s takes only flags, and got %q", cmd.Name(), args[0])
	}
	return nil
}

// markRun returns a flag that is set once a command's own code starts. An error
// before that is about the command line.
func markRun(root *cobra.Command) *bool {
	ran := new(bool)
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		// cobra checks these only after this hook.
		err := errors.Join(cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups())
		*ran = err == nil
		return err
	}
	return ran
}

// version returns the module's tag or, without one, the commit that it was built from.
func version() string {
	info, ok := debug.ReadBuildInfo()
	if !ok {
		return "(devel)"
	}
	for _, setting := range info.Settings {
		// The go command derives a version from an untagged commit, unless it is in a worktree.
		if setting.Key == "vcs.revision" && info.Main.Version == "(devel)" {
			return setting.Value
		}
	}
	return cmp.Or(info.Main.Version, "(devel)")
}
