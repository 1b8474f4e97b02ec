package capture

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/steno/steno/internal/testkit/corpus"
	"github.com/steno/steno/internal/testkit/property"
)

const (
	good   = `{"method":"a/b","params":{"text":"}{\""},"emittedAtMs":17}`
	pretty = "{\n  \"method\": \"a/b\",\n  \"params\": {\n    \"list\": [\n      {\n        \"id\": 1,\n        \"result\": 2\n      }\n    ]\n  }\n}"
)

// describe returns each message of text as its line, its direction and its kind or error.
func describe(t interface{ Fatal(...any) }, text string, maxLine int) (got []string) {
	r, err := NewReader(strings.NewReader(text), maxLine)
	for err == nil {
		var m Message
		if m, err = r.Next(); err == nil {
			what := [...]string{fmt.Sprint(m.Err), "notification", "request", "response"}[m.Kind]
			if m.Sent {
				what = "sent " + what
			}
			got = append(got, fmt.Sprint(m.Line, " ", what))
		}
	}
	if !errors.Is(err, io.EOF) {
		t.Fatal(err)
	}
	return got
}

func TestReader(t *testing.T) {
	const (
		hello = `{"id":1,"method":"initialize","params":{}}`
		call  = `{"id":2,"method":"turn/interrupt","params":{}}`
		ask   = `{"method":"item/fileChange/requestApproval","id":2,"params":{}}`
	)
	tests := map[string]struct {
		lines   []string
		maxLine int
		want    []string
	}{
		"blank lines are passed over": {lines: []string{"", " \t", good, "\r"}, want: []string{"3 notification"}},
		"noise": {
			lines: []string{"[launcher] up", good, "[]", "[" + good + "]", "42", `{"method":"GET"}`},
			want: []string{"1 not a JSON object", "2 notification", "3 not a JSON object", "4 not a JSON object",
				"5 not a JSON object", "6 a JSON object, but no app-server message"},
		},
		"a request with its id last": {lines: []string{`{"method":"item/tool/call","params":{},"id":7}`}, want: []string{"1 request"}},
		"a torn line and a crash report": {
			lines: []string{`{"method":"a/b","params":`, "thread 'main' panicked", good},
			want:  []string{"1 broken JSON", "2 not a JSON object", "3 notification"},
		},
		"a torn line before indented ones": {
			lines: []string{`{"method":"a/b","params":`, " " + good, " " + good},
			want:  []string{"1 broken JSON", "2 notification", "3 notification"},
		},
		"a string that an editor wrapped": {
			lines: []string{"{", `  "method": "a/b", "params": {"text": "one`, `  two"}`, "}", good},
			want:  []string{"1 broken JSON", "5 notification"},
		},
		"printed without indentation": {
			lines: []string{strings.ReplaceAll(pretty, " ", ""), good},
			want:  []string{"1 notification", "12 notification"},
		},
		"an array with a stray element": {
			lines: []string{"[" + good + ",null," + good + "]"},
			want:  []string{"1 notification", "1 not a JSON object", "1 notification"},
		},
		"a long line": {
			lines: []string{strings.Repeat("x", 61), good}, maxLine: 60,
			want: []string{"1 line is 61 bytes, over the 60 bytes limit", "2 notification"},
		},
		"a long message on short lines": {
			lines: []string{pretty, good}, maxLine: 60,
			want: []string{"1 line is 71 bytes, over the 60 bytes limit", "12 notification"},
		},
		"deep nesting": {
			lines: []string{`{"id":1,"result":` + strings.Repeat("[", 1000) + strings.Repeat("]", 1000) + "}"},
			want:  []string{"1 nested deeper than 1000 levels"},
		},
		"a server's unanswered request does not claim a response": {
			lines: []string{ask, `{"id":2,"result":{}}`, `{"id":3,"method":"new/question"}`},
			want:  []string{"1 request", "2 response", "3 request"},
		},
		"both sides wait on one id, and the server answers first": {
			lines: []string{hello, ask, call, `{"id":2,"result":{}}`, `{"id":2,"result":{"decision":"cancel"}}`},
			want:  []string{"1 sent request", "2 request", "3 sent request", "4 response", "5 sent response"},
		},
		"both sides wait on one id, and the client refuses": {
			lines: []string{hello, call, ask, `{"id":2,"error":{"code":-32601}}`, `{"id":2,"result":{}}`},
			want:  []string{"1 sent request", "2 sent request", "3 request", "4 sent response", "5 response"},
		},
		"a wrapper's word counts": {
			lines: []string{`{"msg":` + good + `,"dir":"send"}`, `{"dir":"recv","msg":` + hello + `}`, `{"dir":"recv","msg":` + good + `,"at":5}`},
			want:  []string{"1 sent notification", "2 request", "3 notification"},
		},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			if diff := cmp.Diff(test.want, describe(t, strings.Join(test.lines, "\n"), test.maxLine)); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		})
	}
}

func TestTornMessageSwallowsNothing(t *testing.T) {
	for _, whole := range []string{good, pretty} {
		for _, next := range []string{good, pretty} {
			for cut := 1; cut < len(whole); cut++ {
				torn := whole[:cut] + "\n"
				got := describe(t, torn+next+"\n"+next, 0)
				line := strings.Count(torn, "\n") + 1
				want := []string{fmt.Sprint(line, " notification"), fmt.Sprint(line+strings.Count(next, "\n")+1, " notification")}
				if len(got) != 3 || !cmp.Equal(got[1:], want) {
					t.Errorf("after %q: got %q, want one frame and then %q", torn, got, want)
				}
			}
		}
	}
}

func TestGoodLineSurvivesAnyDebris(t *testing.T) {
	pieces := rapid.SampledFrom([]string{
		"{", "}", "[", "]", ",", ":", `"`, `\`, " ", "\n", "\r\n", "1", `"id"`, `{"method":"`, `","params":{`, `{"dir":"recv","msg":`, good,
	})
	property.Check(t, func(t *rapid.T) {
		debris := strings.Join(rapid.SliceOf(pieces).Draw(t, "debris"), "") + "\n"
		got := describe(t, debris+good, 0)
		if want := fmt.Sprint(strings.Count(debris, "\n")+1, " notification"); len(got) == 0 || got[len(got)-1] != want {
			t.Fatalf("got %q, want it to end in %q", got, want)
		}
	})
}

func TestNotificationCostsNoAllocation(t *testing.T) {
	for _, line := range []string{good, `{"method":"a/b","params":{}}`, `{"dir":"recv","msg":` + good + "}"} {
		r, err := NewReader(strings.NewReader(strings.Repeat(line+"\n", 200)), 0)
		if err != nil {
			t.Fatal(err)
		}
		allocations := testing.AllocsPerRun(100, func() {
			if m, err := r.Next(); err != nil || m.Kind != Notification {
				t.Fatalf("got %+v, %v", m, err)
			}
		})
		if allocations > 0 {
			t.Errorf("%s costs %v allocations", line, allocations)
		}
	}
}

func BenchmarkReader(b *testing.B) {
	stream := corpus.Get(b, "0.177.3/long-session").Stream(b)
	b.SetBytes(int64(len(stream)))
	b.ReportAllocs()
	for b.Loop() {
		r, err := NewReader(bytes.NewReader(stream), 0)
		for err == nil {
			_, err = r.Next()
		}
	}
}
