package capture_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/google/go-cmp/cmp"
	"go.uber.org/goleak"
	"golang.org/x/text/encoding/unicode"

	"github.com/steno/steno"
	"github.com/steno/steno/envelope"
	"github.com/steno/steno/internal/capture"
	"github.com/steno/steno/internal/jsontext"
	"github.com/steno/steno/internal/testkit/corpus"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type result struct {
	Transcript string
	Listed     []string
	BadLines   int64
}

func replay(t *testing.T, stream, client string) (r result, err error) {
	t.Helper()
	c := capture.Capture{
		Stream: capture.File{Name: "stream", Reader: strings.NewReader(stream)}, MaxLine: 1 << 20,
		OnBadLine: func(err *capture.LineError) { r.Listed = append(r.Listed, err.Error()) },
	}
	if client != "" {
		c.Client = capture.File{Name: "client", Reader: strings.NewReader(client)}
	}
	var out strings.Builder
	stats, err := capture.Replay(t.Context(), c, steno.JSONLines(&out), steno.Options{})
	r.Transcript, r.BadLines = out.String(), stats.BadLines
	return r, err
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func traffic(t *testing.T, name string) (stream, client string) {
	t.Helper()
	r := corpus.Get(t, name)
	return string(r.Stream(t)), string(r.Client(t))
}

func messages(text string) []string { return strings.Split(strings.TrimSuffix(text, "\n"), "\n") }

func each(change func(string) string) func(string) string {
	return func(text string) string {
		var out strings.Builder
		for _, message := range messages(text) {
			out.WriteString(change(message) + "\n")
		}
		return out.String()
	}
}

func indent(text string) string {
	var out bytes.Buffer
	must(0, json.Indent(&out, []byte(text), "", "  "))
	return out.String()
}

func array(text string) string { return "[" + strings.Join(messages(text), ",") + "]" }
func crlf(text string) string  { return strings.ReplaceAll(text, "\n", "\r\n") }

func utf16(order unicode.Endianness, bom unicode.BOMPolicy) func(string) string {
	return func(text string) string { return must(unicode.UTF16(order, bom).NewEncoder().String(crlf(text))) }
}

func zipped(text string) string {
	var out strings.Builder
	w := gzip.NewWriter(&out)
	must(io.WriteString(w, text))
	must(0, w.Close())
	return out.String()
}

func reversed(message string) string {
	var members []string
	for name, value := range jsontext.Members(message) {
		members = slices.Insert(members, 0, name+":"+value)
	}
	return "{" + strings.Join(members, ",") + "}"
}

func TestSavedFormsGiveTheSameTranscript(t *testing.T) {
	forms := map[string]func(string) string{
		"CRLF":             crlf,
		"byte-order mark":  func(s string) string { return "\uFEFF" + s },
		"UTF-16":           utf16(unicode.LittleEndian, unicode.UseBOM),
		"UTF-16 BE":        utf16(unicode.BigEndian, unicode.UseBOM),
		"gzip":             zipped,
		"gzip of UTF-16":   func(s string) string { return zipped(utf16(unicode.LittleEndian, unicode.UseBOM)(s)) },
		"no final newline": strings.TrimSpace,
		"blank lines":      each(func(m string) string { return "\n" + m + "\n \t" }),
		"pretty":           each(indent),
		"array on a line":  array,
		"array of lines":   func(s string) string { return "[\n" + strings.Join(messages(s), ",\n") + "\n]\n" },
		"pretty array":     func(s string) string { return crlf(indent(array(s))) },
		"members reversed": each(reversed),
		"jsonrpc first":    each(func(m string) string { return `{"jsonrpc":"2.0",` + m[1:] }),
		"jsonrpc last":     each(func(m string) string { return m[:len(m)-1] + `,"jsonrpc":"2.0"}` }),
	}
	for _, name := range []string{"0.177.3/mcp-approval", "0.147.0/unicode", "0.147.0/model-switch"} {
		stream, client := traffic(t, name)
		want := must(replay(t, stream, client))
		for form, save := range forms {
			t.Run(name+"/"+form, func(t *testing.T) {
				if diff := cmp.Diff(want, must(replay(t, save(stream), save(client)))); diff != "" {
					t.Errorf("(-clean +saved):\n%s", diff)
				}
			})
		}
	}
}

// interleave puts both sides in one file, each client message as early as it can be.
func interleave(stream, client string, wrap func(dir, message string) string) string {
	type head struct {
		ID     json.RawMessage
		Method string
	}
	parse := func(message string) (h head) {
		must(0, json.Unmarshal([]byte(message), &h))
		return h
	}
	var out []string
	unsent, asked := messages(client), map[string]bool{}
	send := func() {
		for ; len(unsent) > 0; unsent = unsent[1:] {
			if h := parse(unsent[0]); h.Method == "" && !asked[string(h.ID)] {
				return
			}
			out = append(out, wrap("send", unsent[0]))
		}
	}
	for _, message := range messages(stream) {
		send()
		out = append(out, wrap("recv", message))
		if h := parse(message); h.Method != "" {
			asked[string(h.ID)] = true
		}
	}
	return strings.Join(out, "\n")
}

func TestBothDirectionsInOneFile(t *testing.T) {
	wraps := map[string]func(dir, message string) string{
		"bare":    func(_, message string) string { return message },
		"wrapped": func(dir, message string) string { return `{"dir":"` + dir + `","msg":` + message + "}" },
	}
	for _, scenario := range []string{"approval-accepted", "approval-declined", "dynamic-tool", "mcp-approval", "user-input", "model-switch", "rollback"} {
		stream, client := traffic(t, "0.177.3/"+scenario)
		want := must(replay(t, stream, client))
		for form, wrap := range wraps {
			t.Run(scenario+"/"+form, func(t *testing.T) {
				both := interleave(stream, client, wrap)
				for _, client := range []string{"", client} {
					if diff := cmp.Diff(want, must(replay(t, both, client))); diff != "" {
						t.Errorf("(-two files +one):\n%s", diff)
					}
				}
			})
		}
	}
}

func TestBadLines(t *testing.T) {
	stream, client := traffic(t, "0.177.3/hello")
	clean := must(replay(t, stream, client))
	at := strings.Index(stream, `{"method":"item/agentMessage/delta"`)
	line := strings.Count(stream[:at], "\n") + 1
	for name, test := range map[string]struct {
		line string
		gap  bool
	}{
		"noise":            {"warning: low disk space", false},
		"torn":             {`{"method":"item/completed","params":{"item":{"te`, true},
		"torn at a brace":  {`{"method":"item/completed","params":{"item":{"a":{}}`, true},
		"torn in wrapping": {`{"dir":"recv","msg":{"method":"item/completed","par`, true},
		"too long":         {`{"method":"a/b","params":{"a":"` + strings.Repeat("x", 1<<20) + `"}}`, true},
		"too deep":         {`{"method":"a/b","params":{"a":` + strings.Repeat("[", 1000) + strings.Repeat("]", 1000) + `}}`, true},
	} {
		t.Run(name, func(t *testing.T) {
			got := must(replay(t, stream[:at]+test.line+"\n"+stream[at:], client))
			if got.BadLines != 1 || len(got.Listed) != 1 || !strings.HasPrefix(got.Listed[0], "stream:"+strconv.Itoa(line)+": ") {
				t.Errorf("%d bad lines, listed as %q; want line %d alone", got.BadLines, got.Listed, line)
			}
			gap := regexp.MustCompile(`.*"note":"gap".*\n`)
			if gap.MatchString(got.Transcript) != test.gap {
				t.Errorf("a gap is noted: %t, want %t", !test.gap, test.gap)
			}
			rest := regexp.MustCompile(`"seq":\d+`).ReplaceAllString
			if diff := cmp.Diff(rest(clean.Transcript, ""), rest(gap.ReplaceAllString(got.Transcript, ""), "")); diff != "" {
				t.Errorf("the rest of the transcript (-clean +got):\n%s", diff)
			}
		})
	}
	t.Run("a long banner and a bad client line", func(t *testing.T) {
		got := must(replay(t, strings.Repeat("banner\n", 30)+stream, client+"oops\n"))
		if got.Transcript != clean.Transcript || got.BadLines != 31 || len(got.Listed) != capture.MaxListed {
			t.Errorf("%d bad lines, listed as %q, and transcript:\n%s", got.BadLines, got.Listed, got.Transcript)
		}
	})
}

func TestWrongFileSaysWhatItLooksLike(t *testing.T) {
	stream, client := traffic(t, "0.177.3/approval-accepted")
	for _, test := range []struct{ stream, client, want string }{
		{stream: "", want: "stream: no app-server message found: it is empty"},
		{stream: "\uFEFF\r\n\r\n", want: "it is empty"},
		{stream: client, want: "what a client sent"},
		{stream: must(replay(t, stream, client)).Transcript, want: "steno's own output"},
		{stream: `{"timestamp":"2026-01-02T03:04:05Z","type":"session_meta","payload":{"id":"a"}}`, want: "rollout"},
		{stream: "Reading prompt from stdin...\n" + `{"type":"thread.started","thread_id":"a"}`, want: "codex exec --json"},
		{stream: "\x89PNG\r\n\x1a\n\x00\x00", want: "binary"},
		{stream: "PK\x03\x04\x00", want: "unpack it"},
		{stream: each(func(m string) string { return "12:00:01 " + m })(stream), want: "text before each message"},
		{stream: indent(`{"name":"a","scripts":[{"id":1,"result":2}]}`), want: "JSON of another kind"},
		{stream: `{"method":"a/b","params":{"a":{}}`, want: "broken"},
		{stream: strings.Repeat("x", 2<<20), want: "--max-line"},
		{stream: strings.ReplaceAll(stream, "\n", "\r"), want: "carriage return"},
		{stream: "# Notes\n", want: "plain text"},
		{stream: client, client: stream, want: "client: no client message found: it looks like the server's output"},
		{stream: stream, client: "# Notes\n", want: "client: no client message found: it looks like plain text"},
	} {
		got, err := replay(t, test.stream, test.client)
		if !errors.As(err, new(*capture.FormatError)) || !strings.Contains(err.Error(), test.want) || got.Transcript != "" || got.Listed != nil {
			t.Errorf("%.40q: got %+v and error %q, want only an error with %q", test.stream, got, err, test.want)
		}
	}
}

func TestCutGzipIsAnErrorAfterAFinishedTranscript(t *testing.T) {
	stream, _ := traffic(t, "0.177.3/two-threads")
	packed := zipped(stream)
	got, err := replay(t, packed[:len(packed)/2], "")
	if err == nil || !strings.Contains(err.Error(), "gzip data is cut short") || !strings.Contains(got.Transcript, `"end_reason":"lost"`) {
		t.Errorf("got error %v and transcript:\n%s", err, got.Transcript)
	}
	if faults := corpus.Faults(corpus.Decode(t, []byte(got.Transcript))); faults != nil {
		t.Error(faults)
	}
}

func TestConcatenatedConnections(t *testing.T) {
	first, firstClient := traffic(t, "0.177.3/resume-killed-first")
	second, secondClient := traffic(t, "0.177.3/resume-killed")
	envs := corpus.Decode(t, []byte(must(replay(t, first+second, firstClient+secondClient)).Transcript))
	if faults := corpus.Faults(envs); faults != nil {
		t.Error(faults)
	}
	var ends []envelope.EndReason
	for _, e := range envs {
		if e.Kind == envelope.TurnEnded {
			ends = append(ends, e.EndReason)
		}
	}
	if n := len(ends); n < 2 || ends[n-2] != envelope.Lost || ends[n-1] != envelope.Completed {
		t.Errorf("the turns end as %q, want a lost one and then a completed one", ends)
	}
}

func TestLivePipeIsNotWaitedOut(t *testing.T) {
	stream, _ := traffic(t, "0.177.3/hello")
	for _, text := range []string{stream, each(indent)(stream), utf16(unicode.LittleEndian, unicode.UseBOM)(stream)} {
		r, w := io.Pipe()
		go func() { _, _ = io.WriteString(w, text) }()
		// The pipe stays open until its last message has come out.
		sink := steno.SinkFunc(func(_ context.Context, batch []envelope.Envelope) error {
			if slices.ContainsFunc(batch, func(e envelope.Envelope) bool { return e.EndReason == envelope.Completed }) {
				return w.Close()
			}
			return nil
		})
		if _, err := capture.Replay(t.Context(), capture.Capture{Stream: capture.File{Reader: r}}, sink, steno.Options{}); err != nil {
			t.Error(err)
		}
	}
}

func BenchmarkReplay(b *testing.B) {
	stream := corpus.Get(b, "0.177.3/long-session").Stream(b)
	b.SetBytes(int64(len(stream)))
	b.ReportAllocs()
	for b.Loop() {
		c := capture.Capture{Stream: capture.File{Reader: bytes.NewReader(stream)}}
		must(capture.Replay(b.Context(), c, steno.JSONLines(io.Discard), steno.Options{NoEphemeral: true}))
	}
}

func TestAFailedSinkEndsTheReadingOfAnEndlessStream(t *testing.T) {
	r, w := io.Pipe()
	go func() {
		for err := error(nil); err == nil; {
			_, err = io.WriteString(w, `{"method":"warning","params":{"threadId":"t","message":"again"}}`+"\n")
		}
	}()
	full := errors.New("the disk is full")
	sink := steno.SinkFunc(func(context.Context, []envelope.Envelope) error { return full })
	if _, err := capture.Replay(t.Context(), capture.Capture{Stream: capture.File{Reader: r}}, sink, steno.Options{}); !errors.Is(err, full) {
		t.Errorf("got %v, want the sink's error", err)
	}
	_ = r.Close() // it never fails
}

func TestAFailedSinkDoesNotWaitForAQuietStream(t *testing.T) {
	stream, _ := traffic(t, "0.177.3/hello")
	synctest.Test(t, func(t *testing.T) {
		r, w := io.Pipe()
		defer w.Close()
		go func() { _, _ = io.WriteString(w, stream) }()
		full := errors.New("the disk is full")
		sink := steno.SinkFunc(func(context.Context, []envelope.Envelope) error {
			synctest.Wait() // until all is read
			return full
		})
		if _, err := capture.Replay(t.Context(), capture.Capture{Stream: capture.File{Reader: r}}, sink, steno.Options{}); !errors.Is(err, full) {
			t.Errorf("got %v, want the sink's error", err)
		}
	})
}

func TestLongLinesDoNotPileUpBeforeASlowSink(t *testing.T) {
	var text strings.Builder
	for i := range 8 {
		text.WriteString(`{"method":"warning","params":{"threadId":"t","message":"` + strings.Repeat(strconv.Itoa(i), 1<<20) + `"}}` + "\n")
	}
	for name, stream := range map[string]string{"plain": text.String(), "reversed": each(reversed)(text.String())} {
		synctest.Test(t, func(t *testing.T) {
			r, got := strings.NewReader(stream), ""
			sink := steno.SinkFunc(func(_ context.Context, batch []envelope.Envelope) error {
				synctest.Wait()
				if read := len(stream) - r.Len(); got == "" && read > 3<<20 {
					t.Errorf("%s: %d bytes were read before the first line was written", name, read)
				}
				for _, e := range batch {
					if n := len(e.Text); n > 0 {
						got += e.Text[:1] + e.Text[n-1:]
					}
				}
				return nil
			})
			must(capture.Replay(t.Context(), capture.Capture{Stream: capture.File{Reader: r}}, sink, steno.Options{BufferCount: 1}))
			if want := "0011223344556677"; got != want {
				t.Errorf("%s: the ends of the texts are %s, want %s", name, got, want)
			}
		})
	}
}

func TestAnEndedContextStillFinishesTheTranscript(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	r, w := io.Pipe()
	defer r.Close()
	go func() {
		for err := error(nil); err == nil; {
			_, err = io.WriteString(w, `{"method":"turn/started","params":{"threadId":"t","turn":{"id":"u"}}}`+"\n")
		}
	}()
	var last envelope.Envelope
	sink := steno.SinkFunc(func(_ context.Context, batch []envelope.Envelope) error {
		cancel()
		last = batch[len(batch)-1]
		return nil
	})
	_, err := capture.Replay(ctx, capture.Capture{Stream: capture.File{Reader: r}}, sink, steno.Options{})
	if !errors.Is(err, context.Canceled) || last.EndReason != envelope.Lost {
		t.Errorf("got error %v, and last %+v", err, last)
	}
}

func TestNoReadBeginsOnceReplayHasReturned(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, w := io.Pipe()
		defer w.Close()
		taken := 0
		write := func(text string) {
			go func() {
				n, _ := io.WriteString(w, text) // it fails once the test is over
				taken += n
			}()
		}
		write(`{"method":"warning","params":{"threadId":"t","message":"once"}}` + "\n")
		sink := steno.SinkFunc(func(context.Context, []envelope.Envelope) error {
			synctest.Wait() // until the next read is under way
			taken = 0
			return io.ErrShortWrite
		})
		if _, err := capture.Replay(t.Context(), capture.Capture{Stream: capture.File{Reader: r}}, sink, steno.Options{}); err == nil {
			t.Error("the sink's error is lost")
		}
		for range 2 {
			write("\n")
			synctest.Wait()
		}
		if taken != 1 {
			t.Errorf("%d reads ended, want only the one that was under way", taken)
		}
	})
}

func TestABannerCanBeIgnoredAboveEitherFile(t *testing.T) {
	stream, client := traffic(t, "0.177.3/hello")
	var bad []string
	must(capture.Replay(t.Context(), capture.Capture{
		Stream:       capture.File{Name: "stream", Reader: strings.NewReader("Welcome\n" + stream)},
		Client:       capture.File{Name: "client", Reader: strings.NewReader("Welcome\n" + client + "Goodbye\n")},
		IgnoreBanner: true,
		OnBadLine:    func(err *capture.LineError) { bad = append(bad, err.File+":"+strconv.Itoa(err.Line)) },
	}, steno.JSONLines(io.Discard), steno.Options{}))
	if diff := cmp.Diff([]string{"client:" + strconv.Itoa(strings.Count(client, "\n")+2)}, bad); diff != "" {
		t.Errorf("bad lines (-want +got):\n%s", diff)
	}
}
