//go:build unix

package appserver_test

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"testing/iotest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/steno/steno"
	"github.com/steno/steno/appserver"
	"github.com/steno/steno/envelope"
	"github.com/steno/steno/internal/capture"
)

const turnBegins = `{"method":"turn/started","params":{"threadId":"t","turn":{"id":"u"}}}` + "\n"

func saidLine(id int, text string) string {
	return fmt.Sprintf(`{"method":"item/completed","params":{"threadId":"t","turnId":"u","item":{"type":"agentMessage","id":"m%d","text":%q}}}`, id, text)
}

// collect returns a sink that keeps what it is given.
func (all *transcript) collect() steno.Sink {
	return steno.SinkFunc(func(_ context.Context, batch []envelope.Envelope) error {
		*all = append(*all, batch...)
		return nil
	})
}

// proxied runs a shell script as the server, and closes the recorder.
func proxied(t *testing.T, sink steno.Sink, script string, in io.Reader, opts *appserver.ProxyOptions) (string, error) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	rec := steno.New(sink, &steno.Options{Emit: true, NoEphemeral: true})
	var out bytes.Buffer
	cmd := exec.Command("sh", "-c", script)
	cmd.Stdin, cmd.Stdout = in, &out
	err := appserver.Proxy(ctx, rec, cmd, opts)
	if ctx.Err() != nil {
		t.Fatal("the session never ended")
	}
	if errors.Is(err, steno.ErrStalled) {
		cancel()
	}
	_ = rec.Close(ctx)
	return out.String(), err
}

func TestProxyPassesAnyBytesAndItsCaptureReplaysAlike(t *testing.T) {
	t.Parallel()
	input := turnBegins + saidLine(1, "CRLF") + "\r\n\n\r\nnoise \xff\x00\n" + strings.Replace(saidLine(2, "bad ?"), "?", "\xc3", 1) + "\n" +
		saidLine(3, strings.Repeat("long", 100)) + "\n" + `{"method":"item/torn","params":{` + "\n" + saidLine(4, "No newline.")
	for name, in := range map[string]io.Reader{"whole": strings.NewReader(input), "bytewise": iotest.OneByteReader(strings.NewReader(input))} {
		t.Run(name, func(t *testing.T) {
			var live, replayed transcript
			var file bytes.Buffer
			// The server echoes only at the end, so that the order of the lines is fixed.
			out, err := proxied(t, live.collect(), fmt.Sprintf("cat > %[1]q; dd bs=7 if=%[1]q 2>/dev/null", t.TempDir()+"/in"), in,
				&appserver.ProxyOptions{Capture: &file, MaxLine: 300})
			if err != nil || out != input {
				t.Fatalf("got %q and %v", out, err)
			}
			live.wantStory(t, "codex: CRLF", "codex: bad \uFFFD", "codex: No newline.", "lost")
			if gaps := live.notes(envelope.NoteGap); len(gaps) != 2 {
				t.Errorf("the gap notes are %+v", gaps)
			}
			for line := range bytes.Lines(file.Bytes()) {
				if !json.Valid(line) {
					t.Errorf("the capture has %q", line)
				}
			}
			if _, err := capture.Replay(t.Context(), capture.Capture{Stream: capture.File{Reader: &file}}, replayed.collect(), steno.Options{NoEphemeral: true}); err != nil {
				t.Fatal(err)
			}
			if diff := cmp.Diff(live, replayed); diff != "" {
				t.Errorf("(-live +replayed):\n%s", diff)
			}
		})
	}
}

// piped returns the client's ends of cat, which is behind a proxy unless rec is nil.
func piped(t testing.TB, rec *steno.Recorder) (io.Writer, *bufio.Reader) {
	inR, inW, err1 := os.Pipe()
	outR, outW, err2 := os.Pipe()
	if err := errors.Join(err1, err2, outR.SetReadDeadline(time.Now().Add(time.Minute))); err != nil {
		t.Fatal(err)
	}
	cmd, done := exec.Command("cat"), make(chan error)
	cmd.Stdin, cmd.Stdout = inR, outW
	go func() {
		if rec == nil {
			done <- cmd.Run()
		} else {
			done <- errors.Join(appserver.Proxy(context.Background(), rec, cmd, nil), rec.Close(context.Background()))
		}
	}()
	t.Cleanup(func() {
		if err := errors.Join(inW.Close(), <-done, inR.Close(), outR.Close(), outW.Close()); err != nil {
			t.Error(err)
		}
	})
	return inW, bufio.NewReader(outR)
}

func TestProxyDoesNotWaitForTheEndOfALine(t *testing.T) {
	t.Parallel()
	in, out := piped(t, steno.New(new(transcript).collect(), &steno.Options{Emit: true}))
	_, _ = io.WriteString(in, `{"half":`)
	if got, err := out.ReadString(':'); got != `{"half":` {
		t.Fatalf("got %q and %v", got, err)
	}
}

type writeFunc func([]byte) (int, error)

func (f writeFunc) Write(p []byte) (int, error) { return f(p) }

func TestProxyOutlivesWhatRecordsIt(t *testing.T) {
	t.Parallel()
	var b strings.Builder
	b.WriteString(turnBegins)
	for i := range 1100 { // more than a recorder's buffer, and then more than the proxy's
		b.WriteString(saidLine(i, "Hello.") + "\n")
	}
	short := b.String()
	long := short + strings.Repeat(strings.Repeat(" ", 1<<20)+"\n", 20)
	release := make(chan struct{})
	defer close(release)
	full := steno.SinkFunc(func(context.Context, []envelope.Envelope) error { return syscall.ENOSPC })
	stuck := steno.SinkFunc(func(ctx context.Context, _ []envelope.Envelope) error { <-ctx.Done(); return ctx.Err() })
	for name, c := range map[string]struct {
		input   string
		sink    steno.Sink
		capture io.Writer
		stall   time.Duration
		want    error
	}{
		"full store":    {input: short, sink: full, want: syscall.ENOSPC},
		"stuck store":   {input: long, sink: stuck, stall: 100 * time.Millisecond, want: steno.ErrStalled},
		"full capture":  {input: short, capture: writeFunc(func([]byte) (int, error) { return 0, syscall.ENOSPC }), want: syscall.ENOSPC},
		"stuck capture": {input: turnBegins, capture: writeFunc(func(p []byte) (int, error) { <-release; return len(p), nil }), stall: time.Second, want: steno.ErrStalled},
	} {
		t.Run(name, func(t *testing.T) {
			var all transcript
			var warned []error
			if c.sink == nil {
				c.sink = all.collect()
			}
			out, err := proxied(t, c.sink, "cat", strings.NewReader(c.input), &appserver.ProxyOptions{
				Capture: c.capture, StallTimeout: c.stall, OnWarning: func(err error) { warned = append(warned, err) },
			})
			if out != c.input || !errors.Is(err, c.want) || len(warned) != 1 || !errors.Is(warned[0], c.want) {
				t.Errorf("%d of %d bytes passed, with the error %v and the warnings %v", len(out), len(c.input), err, warned)
			}
			if n := len(all.kind(envelope.AssistantText)); name == "full capture" && n != 1100 {
				t.Errorf("%d messages were recorded", n)
			}
		})
	}
	t.Run("strict", func(t *testing.T) {
		if _, err := proxied(t, full, "cat; sleep 600", strings.NewReader(turnBegins), &appserver.ProxyOptions{Strict: true}); !errors.Is(err, syscall.ENOSPC) {
			t.Errorf("got %v", err)
		}
	})
}

func TestProxySaysWhatTheClientOptsOutOf(t *testing.T) {
	t.Parallel()
	for method, want := range map[string]struct{ warnings, gaps int }{
		"turn/diff/updated": {0, 0}, "item/agentMessage/delta": {1, 0}, "item/completed": {1, 1},
	} {
		var all transcript
		warnings := 0
		request := `{"id":1,"method":"initialize","params":{"capabilities":{"optOutNotificationMethods":["` + method + `"]}}}` + "\n"
		_, err := proxied(t, all.collect(), `read x; echo '{"id":2,"result":{"thread":{"id":"t"},"model":"m"}}'`, strings.NewReader(request),
			&appserver.ProxyOptions{OnWarning: func(err error) { warnings += strings.Count(err.Error(), method) }})
		if gaps := len(all.notes(envelope.NoteGap)); warnings != want.warnings || gaps != want.gaps || (err != nil) != (gaps > 0) {
			t.Errorf("%s: %d warnings, %d gap notes and the error %v", method, warnings, gaps, err)
		}
	}
}

func TestProxyLeavesAnUnreadableRolloutToTheGapBill(t *testing.T) {
	t.Parallel()
	total := func(n int) string {
		return fmt.Sprintf(`{"method":"thread/tokenUsage/updated","params":{"threadId":"t","turnId":"u","tokenUsage":`+
			`{"total":{"inputTokens":%[1]d,"totalTokens":%[1]d},"last":{"inputTokens":100,"totalTokens":%[1]d}}}}`+"\n", n)
	}
	s, warned := newShelf(t), ""
	for _, server := range []string{
		`{"method":"thread/started","params":{"thread":{"id":"t"}}}` + "\n" + turnBegins + saidLine(1, "Hi.") + "\n" + total(100),
		`{"id":1,"method":"thread/resume","params":{"threadId":"t"}}` + "\n" +
			`{"id":1,"result":{"thread":{"id":"t","preview":"Hi","path":"` + t.TempDir() + `/gone.jsonl"},"model":"m","turnsBackwardsCursor":null}}` + "\n" + total(300),
	} {
		if _, err := proxied(t, s, "cat", strings.NewReader(server), &appserver.ProxyOptions{OnWarning: func(err error) { warned += err.Error() }}); err != nil {
			t.Fatal(err)
		}
	}
	all := stored(t, s, "t")
	if bills := all.kind(envelope.TokenUsage); len(bills) != 2 || bills[1].InputTokens != 200 || len(all.notes(envelope.NoteGap)) != 1 || !strings.Contains(warned, "gone.jsonl") {
		t.Errorf("warned %q, and stored %+v", warned, all)
	}
}

// BenchmarkProxyDelay times a line's round trip to cat. That crosses the proxy twice,
// so the delay that it adds to a line is half the difference.
func BenchmarkProxyDelay(b *testing.B) {
	line := []byte(`{"method":"item/agentMessage/delta","params":{"threadId":"t","turnId":"u","itemId":"m","delta":"word "}}` + "\n")
	for _, name := range []string{"direct", "proxied"} {
		b.Run(name, func(b *testing.B) {
			var rec *steno.Recorder
			if name == "proxied" {
				rec = steno.New(newShelf(b), &steno.Options{Emit: true})
			}
			in, out := piped(b, rec)
			for b.Loop() {
				_, _ = in.Write(line)
				if _, err := out.ReadSlice('\n'); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
