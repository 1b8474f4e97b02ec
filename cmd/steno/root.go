package main

import (
	"errors"
	"runtime/debug"

	"github.com/spf13/cobra"
)

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "steno",
		Short: "Keep exact transcripts of Codex sessions",
		Long: `steno keeps exact transcripts of Codex sessions: every message, command, patch
and token once, or a loud error.

Results go to stdout, and steno's own messages to stderr. The exit status is 0 for
success, 1 for a failure and 2 for a wrong command line.`,
		Example: `  # Watch a recorded session in your browser
  steno demo

  # Run one turn on Codex and watch it
  steno run "Fix the failing test."

  # See what is stored, and what it cost
  steno list
  steno usage --by day

  # Turn a captured app-server stream into a transcript
  steno replay --client client.jsonl server.jsonl > transcript.jsonl`,
		Version:       version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetVersionTemplate("steno {{.Version}}\n")
	root.AddCommand(newAttachCommand(), newCheckCommand(), newReplayCommand(), newRunCommand())
	root.AddCommand(newProxyCommand())
	root.AddCommand(newImportCommand())
	root.AddCommand(newSendCommand())
	root.AddCommand(newServeCommand(), newDemoCommand())
	root.AddCommand(newListCommand(), newShowCommand(), newUsageCommand(), newVerifyCommand(), newRmCommand())
	return root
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

// version returns the module's version, which the go command derives from the
// tag or the commit.
func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}
