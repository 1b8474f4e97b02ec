package main

import (
	"bytes"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
)

const (
	runningTurn = `{"method":"turn/started","params":{"threadId":"t","turn":{"id":"u"}}}` + "\n"
	rolloutHead = `{"timestamp":"2026-03-01T12:00:00.000Z","type":"session_meta","payload":{"id":"t"}}` + "\n"
)

// An endless reader gives its text again and again.
type endless struct {
	text string
	at   int
}

func (e *endless) Read(p []byte) (int, error) {
	n := copy(p, e.text[e.at:])
	e.at = (e.at + n) % len(e.text)
	return n, nil
}

func TestInputWithoutEndIsGivenUp(t *testing.T) {
	t.Parallel()
	encoder, err := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1))
	if err != nil {
		t.Fatal(err)
	}
	zstded := func(text string) string { return string(encoder.EncodeAll([]byte(text), nil)) }
	plain := func(text string) string { return text }
	for _, c := range []struct {
		command          string
		pack             func(string) string // both formats can be concatenated
		head, unit, want string
	}{
		{"replay", plain, runningTurn, "xxxxxxxx", "gave up after more than 1024 MiB without a message"},
		{"replay", gzipped, runningTurn, "\n", "gave up after more than 4000000 lines without a message"},
		{"check", gzipped, runningTurn, "x\n", "gave up after more than 100000 bad lines in a row"},
		{"replay", gzipped, "", "x\n", "it looks like plain text"},
		{"import", zstded, rolloutHead, "\n", "gave up after more than 4000000 lines without a message"},
		{"import", plain, "\x28\xb5\x2f\xfd\x00\x90", "\x00", "window size exceeded"}, // of 256 MiB
	} {
		args := []string{c.command, "-", "--max-line=1K"}
		if c.command == "import" {
			args[2] = "--store=" + newStorePath(t)
		}
		in := io.MultiReader(strings.NewReader(c.pack(c.head)), &endless{text: c.pack(strings.Repeat(c.unit, 1<<16))})
		var stderr strings.Builder
		if status := execute(t.Context(), args, in, io.Discard, &stderr); status != 1 || !strings.Contains(stderr.String(), c.want) {
			t.Errorf("%s of %q without end: status %d and %q, want %q", c.command, c.unit, status, &stderr, c.want)
		}
	}
}

func TestALinePastALimitLeavesAGap(t *testing.T) {
	for want, params := range map[string]string{
		"over the 4096 bytes limit": `"` + strings.Repeat("x", 4096) + `"`,
		"deeper than 1000 levels":   strings.Repeat("[", 1001) + strings.Repeat("]", 1001),
	} {
		status, stdout, stderr := invoke(t, runningTurn+`{"method":"a/b","params":{"a":`+params+"}}\n", "replay", "--strict", "--max-line=4K", "-")
		if status != 1 || !strings.Contains(stderr, want) || !strings.Contains(stdout, `"gap"`) {
			t.Errorf("status %d, stderr %q and stdout %s; want %q and a gap", status, stderr, stdout, want)
		}
	}
}

// An item that is let go shows as partial before the input's last message.
func TestOpenItemsAreLetGo(t *testing.T) {
	t.Parallel()
	const delta = `{"method":"item/agentMessage/delta","params":{"threadId":"t%d","turnId":"u","itemId":"i%d","delta":"x"}}` + "\n"
	for name, c := range map[string]struct{ items, inThread int }{
		"in one thread":  {1025, 1025},
		"across threads": {65536, 128},
	} {
		var in bytes.Buffer
		for i := range c.items {
			fmt.Fprintf(&in, delta, i/c.inThread, i)
		}
		in.WriteString(`{"method":"warning","params":{"threadId":"last","message":"the end"}}`)
		status, stdout, stderr := invoke(t, in.String(), "replay", "-")
		before, _, _ := strings.Cut(stdout, "the end")
		if all := strings.Count(stdout, `"assistant_text"`); status != 0 || all != c.items || !strings.Contains(before, `"partial":true`) {
			t.Errorf("%s: status %d, stderr %q, %d answers, of which %d before the end", name, status, stderr, all, strings.Count(before, `"assistant_text"`))
		}
	}
}

// A thread that is let go has lost its turn before the input's last message.
func TestOpenThreadsAreLetGo(t *testing.T) {
	t.Parallel()
	const threads = 16384
	var in strings.Builder
	for i := range threads {
		in.WriteString(strings.Replace(runningTurn, `"t"`, fmt.Sprintf(`"t%d"`, i), 1))
	}
	in.WriteString(`{"method":"warning","params":{"threadId":"one too many","message":"the end"}}`)
	status, stdout, stderr := invoke(t, in.String(), "replay", "-")
	before, after, _ := strings.Cut(stdout, "the end")
	if early, late := strings.Count(before, `"end_reason":"lost"`), strings.Count(after, `"end_reason":"lost"`); status != 0 || early != 1 || late != threads-1 {
		t.Errorf("status %d, stderr %q, %d turns lost before the end and %d after", status, stderr, early, late)
	}
}

func TestUnknownNamesAreCountedTogetherPastALimit(t *testing.T) {
	var in strings.Builder
	for i := range 300 {
		fmt.Fprintf(&in, `{"method":"new/%d","params":{}}`+"\n", i)
	}
	status, _, stderr := invoke(t, in.String(), "replay", "-")
	if named := strings.Count(stderr, `"new/`); status != 0 || named != 256 || !strings.Contains(stderr, `"(others)" (44 times`) {
		t.Errorf("status %d, %d methods named, stderr %s", status, named, stderr)
	}
}
