//go:build unix

package sessions

import (
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/steno/steno"
	"github.com/steno/steno/appserver"
	"github.com/steno/steno/internal/testkit/testenv"
	"github.com/steno/steno/stenotest"
)

const turns = 60

// Each session works on one part of Go's own source, whose comments are its prose.
var projects = []struct{ folder, model string }{
	{"net/http", "gpt-5.5"}, {"go/types", "gpt-5.5"}, {"runtime", "gpt-5.2"},
}

func TestRecord(t *testing.T) {
	out := os.Getenv("STENO_BENCH_SESSIONS")
	if out == "" {
		t.Skip("the benchmark runs this")
	}
	root, err := exec.CommandContext(t.Context(), "go", "env", "GOROOT").Output()
	must(t, err)
	for i, p := range projects {
		t.Run(p.folder, func(t *testing.T) {
			t.Parallel()
			a := newAuthor(t, filepath.Join(strings.TrimSpace(string(root)), "src", p.folder), uint64(i))
			rollout := record(t, a, p.model)
			must(t, os.WriteFile(filepath.Join(out, fmt.Sprint(i, ".jsonl")), rollout, 0o600))
		})
	}
}

func record(t *testing.T, a *author, model string) []byte {
	var prompts []string
	var replies []stenotest.Reply
	for turn := range turns {
		prompts = append(prompts, a.prose(1+a.IntN(3)))
		for range a.IntN(4) {
			replies = append(replies, stenotest.Reply{stenotest.Think(a.prose(2)), a.tool(turn), a.bill()})
		}
		replies = append(replies, stenotest.Reply{stenotest.Think(a.prose(1)), stenotest.Say(a.prose(3 + a.IntN(10))), a.bill()})
	}
	codex := stenotest.NewCodex(t, testenv.Codex(t, testenv.NewCodex), stenotest.Script(replies...), fmt.Sprintf("model = %q", model))
	for _, name := range a.files {
		must(t, os.WriteFile(filepath.Join(codex.Workspace, name), a.sources[name], 0o600))
	}
	ctx := t.Context()
	rec := steno.New(steno.JSONLines(io.Discard), &steno.Options{Emit: true})
	conn, err := appserver.Spawn(ctx, rec, &appserver.Options{Binary: codex.Binary, Env: codex.Env, Dir: codex.Workspace})
	must(t, err)
	thread, err := conn.StartThread(ctx, nil)
	must(t, err)
	for _, prompt := range prompts {
		_, err := thread.Run(ctx, prompt)
		must(t, err)
	}
	must(t, errors.Join(conn.Close(ctx), rec.Close(ctx)))
	paths, err := filepath.Glob(filepath.Join(codex.Home, "sessions/*/*/*/rollout-*.jsonl"))
	if must(t, err); len(paths) != 1 {
		t.Fatalf("Codex wrote %q", paths)
	}
	rollout, err := os.ReadFile(paths[0])
	must(t, err)
	return rollout
}

// An author makes up what the user and the model say and do.
type author struct {
	*rand.Rand
	files            []string
	sources          map[string][]byte
	sentences, names []string
	context          int64
}

var (
	comment  = regexp.MustCompile(`(?m)^\s*// (\w.{40,})$`)
	function = regexp.MustCompile(`(?m)^func (\w{5,})\(`)
)

func newAuthor(t *testing.T, folder string, seed uint64) *author {
	a := &author{Rand: rand.New(rand.NewPCG(seed, 1)), sources: map[string][]byte{}, context: 9000}
	paths, err := filepath.Glob(filepath.Join(folder, "*.go"))
	must(t, err)
	for _, path := range paths {
		source, err := os.ReadFile(path)
		must(t, err)
		if len(source) < 12_000 {
			continue
		}
		a.files = append(a.files, filepath.Base(path))
		a.sources[filepath.Base(path)] = source
		for _, match := range comment.FindAllSubmatch(source, -1) {
			a.sentences = append(a.sentences, string(match[1]))
		}
		for _, match := range function.FindAllSubmatch(source, -1) {
			a.names = append(a.names, string(match[1]))
		}
	}
	return a
}

func (a *author) pick(among []string) string { return among[a.IntN(len(among))] }

func (a *author) prose(lines int) string {
	first := a.IntN(len(a.sentences) - lines)
	return strings.Join(a.sentences[first:first+lines], " ")
}

func (a *author) tool(turn int) stenotest.Step {
	file := a.pick(a.files)
	switch a.IntN(10) {
	case 0, 1, 2, 3:
		first := 1 + a.IntN(250)
		return stenotest.Run(fmt.Sprintf("sed -n '%d,%dp' %s", first, first+40+a.IntN(160), file))
	case 4, 5:
		return stenotest.Run(fmt.Sprintf("grep -n -B2 -A6 %s *.go | head -80", a.pick(a.names)))
	case 6:
		return stenotest.Run(fmt.Sprintf("ls -l %c*; sha256sum %s; wc %c*", file[0], file, file[0]))
	case 7:
		return stenotest.Run(fmt.Sprintf("diff -u %s %s | head -60; cat missing_%d.go", file, a.pick(a.files), turn))
	}
	lines := strings.Split(string(a.sources[file]), "\n")
	first := a.IntN(len(lines) - 50)
	return stenotest.Patch(fmt.Sprintf("*** Add File: draft_%d_%d.txt\n+%s", turn, first, strings.Join(lines[first:first+10+a.IntN(40)], "\n+")))
}

// bill grows with the context, most of which is cached.
func (a *author) bill() stenotest.Bill {
	cached := a.context / 128 * 128
	a.context += 200 + a.Int64N(1200)
	reasoning := a.Int64N(400)
	return stenotest.Bill{Input: a.context, Cached: cached, Output: reasoning + 30 + a.Int64N(500), Reasoning: reasoning}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
