package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/steno/steno/agent"
	"github.com/steno/steno/cmd/steno/internal/render"
	"github.com/steno/steno/internal/sending"
	"github.com/steno/steno/receipt"
)

// errUndelivered exits 1 even after a signal: a dispatcher knows only 0, 1 and 2.
var errUndelivered = errors.New("no proof of delivery")

type sendFlags struct {
	line              receipt.Line
	server, tokenFile string
	json, steer       bool
	agent             agent.Agent // that the line went to
}

func newSendCommand() *cobra.Command {
	f := sendFlags{line: receipt.Line{Wait: receipt.DefaultWait}}
	cmd := &cobra.Command{
		Use:   "send [flags] THREAD LINE",
		Short: "Send a line to a thread, and prove that it arrived",
		Long: `Send a line to a thread of a shared Codex server, or to a session of Kimi Code or
Claude Code, and wait to see it there. THREAD is its whole id. A LINE of - is read
from stdin; any other that begins with a dash goes after --.

The exit status is 0 only if the line was seen in the thread. steno never sends it
twice, answers no approval, and leaves the turn running.

The server is --server, else $` + serverVariable + `, else Codex's control socket if it exists,
else ` + fallbackServer + `. Its bearer token comes from --token-file, or else
$` + tokenVariable + `.`,
		Example: `  steno send THREAD "The build is green." --from ci --wait 30 --json
  git log -1 | steno send SESSION - --server kimi:// --steer
  steno send SESSION "Why did it fail?" --server 'claude://?tools=Read,Grep'`,
		// A wrong flag gets a receipt too, and cobra would stop before it came to --json.
		DisableFlagParsing: true,
		ValidArgsFunction:  cobra.NoFileCompletions,
		RunE:               f.run,
	}
	cmd.Flags().BoolVar(&f.json, "json", false, "print the receipt as one JSON object, whatever the outcome")
	cmd.Flags().StringVar(&f.line.From, "from", "", "tell the model that the line is from `NAME`")
	cmd.Flags().Var((*seconds)(&f.line.Wait), "wait", "give up after `S` seconds")
	cmd.Flags().Var((*seconds)(&f.line.MinInterval), "min-interval", "refuse within `S` seconds of the thread's last user message")
	bindString(cmd, &f.server, "server", "send to `URL`: ws://, wss://, unix://, kimi:// or claude://")
	bindString(cmd, &f.tokenFile, "token-file", "read Codex's bearer token from `FILE`")
	cmd.Flags().BoolVar(&f.steer, "steer", false, "join Kimi Code's running turn instead of queueing, as a line to Codex always does")
	return cmd
}

func (f *sendFlags) run(cmd *cobra.Command, args []string) error {
	var r receipt.Receipt
	misuse := cmd.Flags().Parse(args)
	if misuse != nil {
		f.json = f.json || slices.Contains(args, "--json") || slices.Contains(args, "--json=true")
	} else if help, _ := cmd.Flags().GetBool("help"); help {
		return cmd.Help()
	} else {
		r, misuse = f.send(cmd)
	}
	if misuse != nil {
		r = sending.Draft{ThreadID: cmd.Flags().Arg(0)}.As(receipt.Refused, misuse.Error())
	}

	var unprinted error
	if f.json {
		unprinted = json.NewEncoder(cmd.OutOrStdout()).Encode(r)
	} else if r.Delivered {
		_, unprinted = fmt.Fprintln(cmd.OutOrStdout(), r.Class, render.Harmless(r.TurnID))
	}
	if unprinted != nil { // no failure, or the caller might send a delivered line again
		warnf(cmd.ErrOrStderr(), "printing the receipt: %v", unprinted)
	}
	switch {
	case misuse != nil:
		return usageError{misuse}
	case !r.Delivered:
		return fmt.Errorf("%w: %s: %s%s", errUndelivered, r.Class, r.Reason, f.adviceOn(r))
	}
	return nil
}

// adviceOn returns what to add, for people, to Codex's reason for a refusal.
func (f *sendFlags) adviceOn(r receipt.Receipt) string {
	switch {
	case strings.Contains(r.Reason, agent.ErrUnauthorized.Error()):
		return " (" + tokenAdvice(f.agent) + ")"
	case strings.Contains(r.Reason, "invalid thread id"):
		return " (THREAD is the whole id, as steno list shows it)"
	}
	return ""
}

// send returns an error only for wrong usage.
func (f *sendFlags) send(cmd *cobra.Command) (r receipt.Receipt, err error) {
	ctx, flags := cmd.Context(), cmd.Flags()
	a, server, err := serverAt(chooseServer(f.server), f.tokenFile)
	switch {
	case flags.NArg() != 2:
		return r, fmt.Errorf("send takes a thread and a line, and got %s", count(flags.NArg(), "argument"))
	case err != nil:
		return r, err
	case a.Sender == nil:
		return r, fmt.Errorf("%s takes no lines", a.Name)
	case f.line.Wait == 0:
		return r, errors.New("--wait needs a time above zero, since the proof takes a moment")
	}
	f.line.ThreadID = flags.Arg(0)
	f.line.Text = flags.Arg(1)
	if f.line.Text == "-" {
		f.line.Text, err = readLineToSend(ctx, cmd.InOrStdin())
		if err != nil {
			return sending.Draft{ThreadID: f.line.ThreadID}.As(receipt.Refused, "reading the line: "+err.Error()), nil
		}
	}
	f.agent = a
	return a.Sender.Send(ctx, server, f.line, agent.SendOptions{Steer: f.steer, Env: codexEnv()})
}

// readLineToSend returns all of stdin but its last line break, unless ctx ends first.
func readLineToSend(ctx context.Context, stdin io.Reader) (string, error) {
	const limit = 8 << 20
	in, release := interruptible(ctx, stdin)
	defer release()
	data, err := io.ReadAll(io.LimitReader(in, limit+1))
	if len(data) > limit {
		err = fmt.Errorf("it is over %d MiB", limit>>20)
	}
	return strings.TrimSuffix(strings.TrimSuffix(string(data), "\n"), "\r"), err
}
