package mapper

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/steno/steno/envelope"
	"github.com/steno/steno/internal/jsontext/lenient"
)

// An outcome is all that a caller can see of one line.
type outcome struct {
	Envelopes []envelope.Envelope
	Err       string
	Drift     Drift
	Now       int64
}

func receive(m *Mapper, line string) outcome {
	var err error
	if sent, ok := strings.CutPrefix(line, ">"); ok {
		err = m.Sent([]byte(sent))
	} else {
		err = m.received([]byte(line))
	}
	return outcome{m.take(), fmt.Sprint(err), m.Drift(), m.Now().UnixMilli()}
}

// comparePaths plays lines to a mapper, and to another that never keeps a shape.
// It also holds each frame that is cut against the same frame decoded.
func comparePaths(t *testing.T, lines []string) {
	t.Helper()
	short, general := New(&Options{ItemBytes: 64}), New(&Options{ItemBytes: 64})
	for i, line := range lines {
		if cut, ok := cutFrame(line); ok {
			var decoded message
			if validate(line) != nil || lenient.Decode(lenient.Raw(line), &decoded) != nil || cut != decoded {
				t.Fatalf("%s is cut as %+v, and decodes as %+v", line, cut, decoded)
			}
		}
		general.shapes = shapes{}
		if want, got := receive(general, line), receive(short, line); !reflect.DeepEqual(want, got) {
			t.Fatalf("line %d, %s (-general +short):\n%s", i+1, line, cmp.Diff(want, got))
		}
	}
	if diff := cmp.Diff(general.End(), short.End()); diff != "" {
		t.Fatalf("at the end (-general +short):\n%s", diff)
	}
}

func timed(method, thread, turn, members string) string {
	return fmt.Sprintf(`{"method":%q,"params":{"threadId":%q,"turnId":%q,%s},"emittedAtMs":1800000000000}`, method, thread, turn, members)
}

// moves are the lines that make, use or outdate a shape.
var moves = func() (lines []string) {
	for _, at := range [][2]string{{"a", "t"}, {"a", "u"}, {"b", "t"}, {"a", ""}} {
		for _, move := range [][2]string{
			{"item/agentMessage/delta", `"itemId":"m","delta":"word "`},
			{"item/agentMessage/delta", `"itemId":"m","delta":""`},
			{"item/agentMessage/delta", `"itemId":"c","delta":"\ud83d\n"`},
			{"item/commandExecution/outputDelta", `"itemId":"c","delta":"out"`},
			{"item/reasoning/summaryTextDelta", `"itemId":"r","delta":"one","summaryIndex":0`},
			{"item/reasoning/summaryTextDelta", `"itemId":"r","delta":"two","summaryIndex":1`},
			{"item/reasoning/textDelta", `"itemId":"r","delta":"raw","contentIndex":"x"`},
			{"item/started", `"item":{"type":"agentMessage","id":"m"}`},
			{"item/started", `"item":{"type":"commandExecution","id":"c","command":"ls"}`},
			{"item/completed", `"item":{"type":"agentMessage","id":"m","text":"Done."}`},
			{"item/completed", `"item":{"type":"userMessage","id":"q"}`},
			{"turn/started", `"turn":{"id":"` + at[1] + `"}`},
			{"turn/completed", `"turn":{"id":"` + at[1] + `","status":"interrupted"}`},
			{"error", `"error":{"message":"no"},"willRetry":true`},
			{"thread/reverted", `"x":1`},
			{"thread/closed", `"x":1`},
			{"item/started", `"item":{"type":"enteredReviewMode","id":"v"}`},
		} {
			lines = append(lines, timed(move[0], at[0], at[1], move[1]))
		}
	}
	return append(lines,
		`>{"id":1,"method":"initialize","params":{}}`,
		`>{"id":2,"method":"thread/rollback","params":{"threadId":"a","numTurns":1}}`,
		`>{"id":2,"method":"thread/resume","params":{"threadId":"a"}}`,
		`>{"id":2,"method":"thread/unsubscribe","params":{"threadId":"a"}}`,
		`{"id":2,"result":{"thread":{"id":"a"}}}`,
		`{"broken`,
	)
}()

// A byte of script plays a move, or one of the two free lines.
func FuzzShortcutAgreesWithGeneralPath(f *testing.F) {
	first, second := byte(len(moves)), byte(len(moves)+1)
	for _, edit := range [][2]string{
		{`"word "`, `"\u00e9\"\\"`}, {`"word "`, `"\x"`}, {`"word "`, "\"\t\""}, {`"word "`, "\"\xff\""}, {`"word "`, `null`},
		{`"word "`, `"a","delta":"b"`}, {`"word "`, `"word ","d\u0065lta":"b"`}, {`"itemId"`, `"x":{"y":0,"delta":"word "},"itemId"`},
		{`1800000000000`, `0`}, {`1800000000000`, `01`}, {`1800000000000`, `-1`}, {`1800000000000`, `1e3`},
		{`1800000000000`, `99999999999999999999`}, {`1800000000000`, `1,"id":1`}, {`{"method"`, `{"id":1,"method"`},
		{`},"emittedAtMs"`, `},"id":{},"emittedAtMs"`}, {`},"emittedAtMs"`, `} ,"emittedAtMs"`}, {`"params":`, `"params": `},
	} {
		f.Add([]byte{0, first, second, first, second, 0}, moves[0], strings.Replace(moves[0], edit[0], edit[1], 1))
	}
	for i := range first {
		f.Add([]byte{11, 7, 8, 0, 3, 4, 34, i, 0, 3, 5, 4, 12, i, 3, 0}, "", "")
	}
	f.Add([]byte{11, 8, 3, 12, 33, 11, 3}, "", "") // a review takes the id of a turn whose command runs on
	f.Fuzz(func(t *testing.T, script []byte, a, b string) {
		var lines []string
		choices := append(slices.Clip(moves), a, b)
		for _, step := range script {
			lines = append(lines, choices[int(step)%len(choices)])
		}
		comparePaths(t, lines)
	})
}

func TestASecondDeltaTakesTheShortcut(t *testing.T) {
	m := New(&Options{})
	if m.shortcut(moves[0]) {
		t.Fatal("the first delta took it")
	}
	if receive(m, moves[0]); !m.shortcut(moves[0]) {
		t.Error("the second delta did not take it")
	}
}
