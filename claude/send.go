package claude

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/steno/steno/agent"
	"github.com/steno/steno/internal/sending"
	"github.com/steno/steno/receipt"
)

// SendOptions configures [Send]. Nil, like the zero value, means the defaults.
type SendOptions struct {
	// Binary is the Claude Code program. The default is "claude", found in PATH.
	Binary string
	// Env is Claude Code's whole environment, which also says where its sessions are. Nil
	// means that of this process.
	Env []string
	// Tools are the built-in tools that the line's turn may use, such as "Read" and "Bash", within
	// the session's permission mode and the settings' rules. By default it has none: Claude Code
	// does not write down what its command line forbade a session, so any tool may be more than
	// the session had.
	Tools []string
}

// parseAddress returns the options that an address stands for: "claude://" finds Claude Code in
// PATH, "claude:///path/to/claude" names it, and "?tools=Read,Grep" after either names tools.
func parseAddress(address string) (opts SendOptions, _ error) {
	u, err := url.Parse(address)
	if err != nil || u.Scheme != "claude" || u.Host != "" || u.Opaque != "" || u.Fragment != "" || !addressQuery.MatchString(u.RawQuery) {
		return opts, fmt.Errorf("the address %q is not claude:// or claude:///path/to/claude, with ?tools=A,B if need be", address)
	}
	if path := u.Path; len(path) > 1 {
		if filepath.VolumeName(path[1:]) != "" { // claude:///C:/...
			path = path[1:]
		}
		opts.Binary = filepath.FromSlash(path)
	}
	if tools := u.Query().Get("tools"); tools != "" {
		opts.Tools = strings.Split(tools, ",")
	}
	return opts, nil
}

var addressQuery = regexp.MustCompile(`^(tools=\w+(,\w+)*)?$`)

// resumer is Claude Code's [agent.Sender].
type resumer struct{}

func (resumer) Send(ctx context.Context, server agent.Server, line receipt.Line, given agent.SendOptions) (receipt.Receipt, error) {
	opts, err := parseAddress(server.Address)
	if err != nil {
		return sending.Draft{ThreadID: line.ThreadID}.As(receipt.Refused, err.Error()), err
	}
	opts.Env = given.Env
	return Send(ctx, line, &opts)
}

// Send gives a line to the idle session line.ThreadID through "claude -p --resume", and waits to
// see it in the session's file. The error is only for wrong usage, and comes with a refused
// receipt; every other outcome is in the receipt alone.
//
// The turn runs in the session's own folder and permission mode, in a process that outlives the
// caller. A session that a live process holds is [receipt.HeldByApp]. A line that Claude Code would
// take for a slash command, or to attach a file with @, is refused.
func Send(ctx context.Context, line receipt.Line, opts *SendOptions) (receipt.Receipt, error) {
	s := &sender{Draft: sending.Draft{ThreadID: line.ThreadID}, SendOptions: *cmp.Or(opts, &SendOptions{}), line: line}
	if err := sending.Check(line); err != nil {
		return s.As(receipt.Refused, err.Error()), err
	}
	if s.Env == nil {
		s.Env = os.Environ()
	}
	// These would tell Claude Code that it runs within another session.
	s.Env = slices.DeleteFunc(slices.Clone(s.Env), func(variable string) bool {
		return strings.HasPrefix(variable, "CLAUDECODE=") || strings.HasPrefix(variable, "CLAUDE_CODE_ENTRYPOINT=")
	})
	ctx, cancel := context.WithTimeout(ctx, cmp.Or(line.Wait, receipt.DefaultWait))
	defer cancel()
	class, reason := s.send(ctx)
	return s.As(class, reason), nil
}

// A sender is one call of [Send], with its receipt so far.
type sender struct {
	sending.Draft
	SendOptions
	line receipt.Line
}

// mention matches an @ that Claude Code may take to name a file. That of an email address it does not.
var mention = regexp.MustCompile(`(?:^|[^\w])(@\S+)`)

func (s *sender) send(ctx context.Context) (_ receipt.Class, reason string) {
	text := s.line.Message()
	if strings.HasPrefix(strings.TrimFunc(text, invisible), "/") {
		return receipt.Refused, "Claude Code would run a line that begins with / as a command; name a sender, whose label then comes first"
	}
	if found := mention.FindStringSubmatch(text); found != nil {
		return receipt.Refused, fmt.Sprintf("Claude Code would attach the file that %.80q names; leave the @ out", found[1])
	}
	binary, err := exec.LookPath(cmp.Or(s.Binary, "claude"))
	if err == nil {
		s.Binary, err = filepath.Abs(binary)
	}
	if err != nil {
		return receipt.DoorClosed, "Claude Code was not found: " + err.Error()
	}
	file, err := s.openSession()
	if err != nil {
		return receipt.Refused, err.Error()
	}
	defer file.Close()
	if !tryLock(file) {
		return receipt.HeldByApp, "another sender is resuming the session"
	}

	holder, err := s.holder(ctx)
	switch {
	case errors.Is(ctx.Err(), context.Canceled):
		return receipt.Refused, "the send was cancelled before the line was sent"
	case ctx.Err() != nil:
		return receipt.Loading, "Claude Code did not list its live sessions in time"
	case err != nil:
		return receipt.HealSkipped, "it is not known whether a process holds the session: " + err.Error()
	case holder != 0:
		return receipt.HeldByApp, fmt.Sprintf("process %d holds the session, and would not see the line", holder)
	}
	last := readSessionState(file.Name())
	if age := max(time.Since(last.prompted), 0); age < s.line.MinInterval {
		return receipt.Refused, fmt.Sprintf("the session's last user message is %v old, and the least interval is %v",
			age.Round(time.Millisecond), s.line.MinInterval)
	}
	if info, err := os.Stat(last.cwd); err != nil || !info.IsDir() {
		return receipt.HealSkipped, fmt.Sprintf("the session's folder %q is gone", last.cwd)
	}
	if !slices.Contains(permissionModes, last.mode) {
		return receipt.HealSkipped, fmt.Sprintf("the session's file records no permission mode that can be restored (it has %q)", last.mode)
	}
	return s.resume(ctx, file.Name(), last)
}

func invisible(r rune) bool { return unicode.IsSpace(r) || !unicode.IsPrint(r) }

var permissionModes = []string{"default", "manual", "acceptEdits", "plan", "dontAsk", "auto", "bypassPermissions"}
