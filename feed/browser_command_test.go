package feed_test

import (
	"bufio"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/steno/steno/internal/testkit/corpus"
	"github.com/steno/steno/internal/testkit/testenv"
	"github.com/steno/steno/stenotest"
)

// linkOf starts the steno command, and returns the link that it prints.
func linkOf(t *testing.T, env []string, args ...string) string {
	t.Helper()
	cmd := exec.Command(testenv.Steno(t), args...)
	cmd.Env = env
	cmd.Dir = t.TempDir()
	output, err := cmd.StdoutPipe()
	check(t, err)
	cmd.Stderr = cmd.Stdout
	check(t, cmd.Start())
	t.Cleanup(func() {
		_ = cmd.Process.Signal(os.Interrupt) // it may have ended
		_, _ = io.Copy(io.Discard, output)
		_ = cmd.Wait()
	})
	for lines := bufio.NewScanner(output); lines.Scan(); {
		if link := regexp.MustCompile(`http://\S+`).FindString(lines.Text()); link != "" {
			return link
		}
	}
	t.Fatal("it printed no link")
	return ""
}

func storeOf(t *testing.T, recording string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "steno.db")
	check(t, exec.Command(testenv.Steno(t), "replay", "--store", path, corpus.Get(t, "0.177.3/"+recording).StreamPath).Run())
	return path
}

func TestBrowserShowsTheStoreThatReplacesTheServedOne(t *testing.T) {
	b := newTab(t, refusals)
	path := storeOf(t, "subagent")
	b.load(linkOf(t, []string{}, "serve", "--listen", "0", "--store", path))
	b.until(`texts(".name").length === 2`)
	b.click(".thread")
	b.until(`$(".item")`)

	check(t, os.Rename(storeOf(t, "hello"), path))
	b.says(".pane", "There is no such thread")
	b.until(`texts(".name").length === 1 && !$(".item")`)
	b.shows("#connection, #banner", "Live", "")
}

func TestBrowserWatchesARunToItsEnd(t *testing.T) {
	b := newTab(t, refusals)
	hold := stenotest.NewHold()
	codex := stenotest.NewCodex(t, testenv.Codex(t, testenv.NewCodex), stenotest.Script(
		stenotest.Reply{stenotest.Say("Half, and **whole**.").Deltas(20).After(4, hold), stenotest.Bill{Input: 900, Output: 12}}))
	b.load(linkOf(t, codex.Env, "run", "--codex", codex.Binary, "--store", storeOf(t, "hello"), "--serve", "0", "Go."))
	b.shows("h1, .prose", "Go.", "Half")
	hold.Release()
	b.says("#banner", "The run is over.")
	b.shows(".prose strong, .totals dd", "whole", "900", "0", "12")
}
