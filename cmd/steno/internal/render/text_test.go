package render_test

import (
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/steno/steno/cmd/steno/internal/render"
	"github.com/steno/steno/envelope"
	"github.com/steno/steno/internal/testkit/golden"
)

func pin(t *testing.T, name, got string) {
	t.Helper()
	golden.Text(t, filepath.Join("testdata", name+".golden"), got)
}

// script numbers envs, and starts each thread that they do not.
func script(envs ...envelope.Envelope) (numbered []envelope.Envelope) {
	next := map[string]int64{}
	for _, e := range envs {
		if e.ThreadID == "" {
			e.ThreadID = "main"
		}
		if e.TurnID == "" {
			e.TurnID = "t1"
		}
		if next[e.ThreadID] == 0 && e.Kind != envelope.SessionStarted {
			numbered = append(numbered, envelope.Envelope{Kind: envelope.SessionStarted, ThreadID: e.ThreadID})
			next[e.ThreadID]++
		}
		if !e.Ephemeral {
			e.Seq = next[e.ThreadID]
			next[e.ThreadID]++
		}
		numbered = append(numbered, e)
	}
	return numbered
}

func text(tb testing.TB, opts render.Options, envs []envelope.Envelope) string {
	tb.Helper()
	var out strings.Builder
	sink := render.NewText(&out, opts)
	if err := errors.Join(sink.Write(tb.Context(), envs), sink.Close()); err != nil {
		tb.Fatal(err)
	}
	return out.String()
}

func say(id, s string) envelope.Envelope {
	return envelope.Envelope{Kind: envelope.AssistantText, ItemID: id, Text: s}
}

func run(id, command string) envelope.Envelope {
	return envelope.Envelope{Kind: envelope.ToolCall, ToolCallID: id, ToolName: "shell", ToolInputJSON: fmt.Sprintf(`{"command":%q}`, command)}
}

func output(id, s string) envelope.Envelope {
	return envelope.Envelope{Kind: envelope.ToolResult, ToolCallID: id, ToolResult: s}
}

func live(e envelope.Envelope) envelope.Envelope              { e.Ephemeral = true; return e }
func in(thread string, e envelope.Envelope) envelope.Envelope { e.ThreadID = thread; return e }
func at(second int64, e envelope.Envelope) envelope.Envelope  { e.Time = time.Unix(second, 0); return e }
func partial(key string, e envelope.Envelope) envelope.Envelope {
	e.Key, e.Partial = key, true
	return e
}

func recovered(key string, e envelope.Envelope) envelope.Envelope {
	e.Key, e.Recovered = key, true
	return e
}

func numbers(n int) string {
	var b strings.Builder
	for i := range n {
		fmt.Fprintln(&b, i+1)
	}
	return b.String()
}

var (
	started   = envelope.Envelope{Kind: envelope.TurnStarted}
	completed = envelope.Envelope{Kind: envelope.TurnEnded, EndReason: envelope.Completed}
)

func TestMarks(t *testing.T) {
	envs := script(
		started, run("c", "make\nmake install"), partial("m", say("m", "Half a")), partial("r", output("c", "cc")),
		envelope.Envelope{Kind: envelope.SystemNote, Note: envelope.NoteUsageUnreported, Text: "No bill came.", Details: []byte(`{"reason":"lost"}`)},
		envelope.Envelope{Kind: envelope.TurnEnded, EndReason: envelope.Lost, Key: "end"},
		recovered("m", say("m", "Half a sentence.")), recovered("r", output("c", "cc main.c")), recovered("end", completed),
		envelope.Envelope{Kind: envelope.TurnStarted, TurnID: "t2"},
		envelope.Envelope{Kind: envelope.UserMessage, TurnID: "t2", Text: "A long", Truncated: true},
		envelope.Envelope{Kind: envelope.SystemNote, TurnID: "t2", Note: envelope.NoteGap, Text: "A message was lost."},
		envelope.Envelope{Kind: envelope.TokenUsage, TurnID: "t2", InputTokens: 1234567, OutputTokens: 89},
		envelope.Envelope{Kind: envelope.SessionTitle, Text: "dropped below"},
		envelope.Envelope{Kind: envelope.SessionTitle, Text: "Building"},
	)
	envs = append(envs[:len(envs)-2], envs[len(envs)-1])
	pin(t, "marks", text(t, render.Options{}, envs))
}

func TestLive(t *testing.T) {
	for name, envs := range map[string][]envelope.Envelope{
		"corrected": {live(say("m", "Helo")), live(say("m", "Other")), say("m", "Hello"), run("c", "ls"), live(output("c", "b\n")), output("c", "a\nb\n")},
		"withdrawn": {started, live(say("m", "Never mind")), completed},
		"commands": {
			run("a", "one"), run("b", "two"), live(output("a", "a1\n")), live(output("b", "b1\n")), live(output("a", "a1\na2\n")),
			output("a", "a1\na2\n"), live(say("m", "Speech goes")), live(output("b", "b1\nb2\n")), say("m", "Speech goes first."), output("b", "b1\nb2\nb3"),
		},
		"threads": {
			at(1, live(say("m", "One"))), at(1, in("other", live(say("m", "Uno")))), at(1, live(say("m", "One two"))),
			at(5, in("other", live(say("m", "Uno dos")))), say("m", "One two three"), in("other", say("m", "Uno dos")),
		},
	} {
		t.Run(name, func(t *testing.T) { pin(t, "live-"+name, text(t, render.Options{Live: true}, script(envs...))) })
	}
}

func TestStreamingEndsInTheSameTextWhereverItIsCut(t *testing.T) {
	const content = "\n\nfirst  \r\n\r\n\tsécond 世界\x1b[0m\rthird \n\n"
	var cuts []int
	for i := range content {
		cuts = append(cuts, i)
	}
	want := text(t, render.Options{}, script(say("m", content), run("c", "ls"), output("c", content)))
	for n, i := range cuts {
		for _, j := range append(cuts[n:], len(content)) {
			got := text(t, render.Options{Live: true}, script(
				live(say("m", content[:i])), live(say("m", content[:j])), say("m", content),
				run("c", "ls"), live(output("c", content[:i])), live(output("c", content[:j])), output("c", content),
			))
			if got != want {
				t.Fatalf("cut at %d and %d (-want +got):\n%s", i, j, cmp.Diff(want, got))
			}
		}
	}
}

func TestEphemeralsShowAtOnceAndOnlyIfLive(t *testing.T) {
	for _, isLive := range []bool{false, true} {
		var out strings.Builder
		err := render.NewText(&out, render.Options{Live: isLive}).Write(t.Context(), script(live(say("m", "So far"))))
		if err != nil || strings.HasSuffix(out.String(), "So far") != isLive {
			t.Errorf("Live: %v wrote %q, %v", isLive, out.String(), err)
		}
	}
}

func TestLongOutputLosesItsMiddle(t *testing.T) {
	long := numbers(1000)
	for name, test := range map[string]struct {
		envs []envelope.Envelope
		want string
	}{
		"lines":    {[]envelope.Envelope{output("c", long)}, "│ 15\n┆ 975 lines (3,816 bytes) not shown\n│ 991\n"},
		"a trifle": {[]envelope.Envelope{output("c", numbers(29))}, "│ 15\n│ 16\n"},
		"one line": {[]envelope.Envelope{output("c", strings.Repeat("世", 10000))}, "世\n┆ 26,502 bytes not shown\n│ 世"},
		"streamed": {
			[]envelope.Envelope{live(output("c", numbers(500))), live(output("c", numbers(600))), output("c", long)},
			"│ 200\n┆ the end follows when the command is done\n┆ 790 lines (3,160 bytes) not shown\n│ 991\n",
		},
	} {
		got := text(t, render.Options{Live: true}, script(append([]envelope.Envelope{run("c", "seq")}, test.envs...)...))
		if !strings.Contains(got, test.want) {
			t.Errorf("%s: want %q in:\n%s", name, test.want, got)
		}
	}
}

var sgr = regexp.MustCompile("\x1b\\[[0-9;]+m")

type brokenWriter struct{}

func (brokenWriter) Write([]byte) (int, error) { return 0, io.ErrClosedPipe }

func TestWriterErrorSticks(t *testing.T) {
	sink := render.NewText(brokenWriter{}, render.Options{})
	for _, err := range []error{sink.Write(t.Context(), script(say("m", "Hi"))), sink.Write(t.Context(), nil), sink.Close()} {
		if !errors.Is(err, io.ErrClosedPipe) {
			t.Errorf("got %v, want the writer's error", err)
		}
	}
}

func TestCloseIsFinal(t *testing.T) {
	var out strings.Builder
	sink := render.NewText(&out, render.Options{})
	if err := errors.Join(sink.Write(t.Context(), script(say("m", "Hi"))), sink.Close(), sink.Close()); err != nil {
		t.Fatal(err)
	}
	if n := strings.Count(out.String(), "Bill"); n != 1 {
		t.Errorf("the bill is printed %d times", n)
	}
	if sink.Write(t.Context(), nil) == nil {
		t.Error("Write after Close succeeds")
	}
}

// BenchmarkRetained reports what a Text holds for each finished item of 64 KiB.
func BenchmarkRetained(b *testing.B) {
	heap := func() float64 {
		var m runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&m)
		return float64(m.HeapAlloc)
	}
	sink := render.NewText(io.Discard, render.Options{Live: true})
	before := heap()
	var seq int64
	for b.Loop() {
		content := strings.Repeat("0123456789abcde\n", 4096)
		batch := []envelope.Envelope{live(say("m", content)), say("m", content), run("c", "ls"), live(output("c", content)), output("c", content)}
		for i := range batch {
			if e := &batch[i]; !e.Ephemeral {
				e.Seq, e.Key = seq, fmt.Sprint(seq)
				seq++
			}
		}
		if err := sink.Write(b.Context(), batch); err != nil {
			b.Fatal(err)
		}
	}
	b.ReportMetric((heap()-before)/float64(2*b.N), "retained-B/item")
	runtime.KeepAlive(sink)
}

func TestOnlyAPlainShellWrapperIsLeftOut(t *testing.T) {
	for command, want := range map[string]string{
		`/bin/bash -lc 'echo $HOME'`:             `echo $HOME`,
		`/usr/bin/zsh -c ls`:                     `ls`,
		`/bin/sh -c "printf '%s\\n' \"a\" "'$b'`: `printf '%s\n' "a" $b`,
		`/bin/bash -lc 'ls'; rm x`:               `/bin/bash -lc 'ls'; rm x`,
		`/bin/bash -lc "echo $(id)"`:             `/bin/bash -lc "echo $(id)"`,
		`/bin/bash -lc 'open`:                    `/bin/bash -lc 'open`,
		`./bin/bash -lc ls`:                      `./bin/bash -lc ls`,
	} {
		if got := text(t, render.Options{}, script(run("c", command))); !strings.Contains(got, "\n$ "+want+"\n") {
			t.Errorf("%s: want %s in:\n%s", command, want, got)
		}
	}
}
