package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/steno/steno/internal/testkit/claudetest"
	"github.com/steno/steno/internal/testkit/corpus"
	"github.com/steno/steno/internal/testkit/testenv"
	"github.com/steno/steno/receipt"
)

func wantOutput(t *testing.T, want string, args ...string) {
	t.Helper()
	if got := succeed(t, args...); !strings.Contains(got, want) {
		t.Errorf("%q prints no %q:\n%s", args, want, got)
	}
}

func TestEveryCommandTakesClaudeCodesThreads(t *testing.T) {
	config, where := t.TempDir(), newStorePath(t)
	t.Setenv("CLAUDE_CONFIG_DIR", config)
	t.Setenv("CODEX_HOME", t.TempDir())
	t.Setenv("STENO_STORE", where)
	projects := filepath.Join(config, "projects")
	edit, delegation := corpus.GetClaude(t, "2.1.358/edit-write"), corpus.GetClaude(t, "2.1.358/subagent")
	check(t, os.CopyFS(projects, os.DirFS(edit.Projects)))
	check(t, os.CopyFS(projects, os.DirFS(delegation.Projects)))
	succeed(t, "import")
	check(t, os.RemoveAll(projects)) // as Claude Code does with old transcripts
	invoke(t, "", "import")

	edited, parent, child := edit.Truth(t).Threads[0], delegation.Truth(t).Threads[0], delegation.Truth(t).Threads[1]
	wantOutput(t, child.ID, "list", "--agent", "claude", "--project", "proj", "--json")
	wantOutput(t, "```diff\n", "show", edited.ID, "--format", "markdown")
	wantOutput(t, child.Assistant[0], "show", child.ID, "--format", "text")
	wantOutput(t, child.ID, "search", child.Assistant[0], "--json")
	succeed(t, "verify")

	if !testing.Short() {
		shared := newStorePath(t)
		server := startServing(t, nil, "serve", "--ingest", "--listen", "0", "--store", shared)
		token, _ := tokenFile(t, shared, "laptop", "--write")
		succeed(t, "forward", server.base, "--once", "--token-file", token)
		if diff := cmp.Diff(succeed(t, "usage", "--csv"), succeed(t, "usage", "--csv", "--store", shared)); diff != "" {
			t.Errorf("the bill (-here +forwarded):\n%s", diff)
		}
	}

	succeed(t, "rm", "--subagents", parent.ID)
	invoke(t, "", "import", delegation.Projects)
	if listed := succeed(t, "list", "--json"); strings.Contains(listed, parent.ID) {
		t.Errorf("a deleted thread is back:\n%s", listed)
	}
}

func TestOneHourCacheWritesKeepTheirPrice(t *testing.T) {
	t.Parallel()
	recording, where := corpus.GetClaude(t, "2.1.358/cache"), newStorePath(t)
	session := fileText(t, filepath.Join(recording.Projects, "-home-user-proj", recording.Truth(t).Threads[0].ID+".jsonl"))
	path := filepath.Join(t.TempDir(), "any name")
	check(t, os.WriteFile(path, []byte(strings.ReplaceAll(session, "claude-opus-5-6", "claude-sonnet-4-6")), 0o600))
	succeed(t, "import", "--store", where, path)
	// In dollars a million: 1,512 fresh at 3, 73,400 read at 0.30, 9,300 written for five
	// minutes at 3.75, 12,400 for an hour at 6, and 390 out at 15.
	wantOutput(t, "0.1416", "usage", "--store", where, "--json")
}

func TestReplayReadsClaudeCodesStream(t *testing.T) {
	t.Parallel()
	recording := corpus.GetClaude(t, "2.1.358/subagent")
	stream := string(recording.Stream(t))
	array := "[" + strings.ReplaceAll(strings.TrimSpace(stream), "\n", ",") + "]"
	for _, saved := range []string{stream, "\ufeff" + strings.ReplaceAll(stream, "\n", "\r\n"), "\n" + stream, array} {
		status, stdout, stderr := invoke(t, saved, "replay", "--strict", "--ephemeral", "-")
		if status != 0 {
			t.Fatal(stderr)
		}
		recording.Check(t, corpus.Decode(t, []byte(stdout)))
	}
}

func TestTheWrongKindOfClaudeCodesFilesNamesTheRightCommand(t *testing.T) {
	t.Parallel()
	recording := corpus.GetClaude(t, "2.1.358/hello")
	session := filepath.Join(recording.Projects, "-home-user-proj", recording.Truth(t).Threads[0].ID+".jsonl")
	wantStatus(t, 1, "use `steno import`", "replay", session)
	wantStatus(t, 1, "use `steno replay --store`", "import", "--store", newStorePath(t), recording.StreamPath)
}

func TestSendToClaudeCodeAsTheManualHasIt(t *testing.T) {
	t.Parallel()
	command := regexp.MustCompile(`(?m)^steno send .*claude://$`).FindString(fileText(t, "../../docs/claude.md"))
	hold := make(chan struct{})
	claude := claudetest.New(t, claudetest.Reply{Text: "Hello."}, claudetest.Reply{Hold: hold, Text: "Noted.", Input: 10, Output: 2})
	command = strings.ReplaceAll(command, "SESSION", claude.Run(t, "Hello?"))
	send := exec.Command("sh", "-c", `steno() { "$STENO" "$@" --json; }; `+command)
	send.Env = append(claude.Env, "STENO="+testenv.Steno(t))
	out, err := send.Output()
	if r := soleReceipt(t, string(out)); err != nil || r.Class != receipt.DeliveredHeadless {
		t.Fatalf("got %+v and %v", r, err)
	}

	close(hold) // the sender has exited
	claude.AwaitExit(t)
	where := newStorePath(t)
	succeed(t, "import", "--store", where, claude.Projects())
	wantOutput(t, "«Noted»", "search", "--store", where, "Noted")
}
