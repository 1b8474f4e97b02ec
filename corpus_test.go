package steno_test

import (
	"bytes"
	"flag"
	"fmt"
	"hash/crc32"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/steno/steno"
	"github.com/steno/steno/envelope"
	"github.com/steno/steno/internal/capture"
	"github.com/steno/steno/internal/corpus"
	"github.com/steno/steno/internal/jsontext"
)

var updateGolden = flag.Bool("update", false, "rewrite the golden files")

// replayRecording returns the transcript of r as JSON lines.
func replayRecording(t *testing.T, r corpus.Recording, ephemeral bool) ([]byte, steno.Stats) {
	t.Helper()
	c := capture.Capture{Stream: capture.File{Name: r.Name, Reader: bytes.NewReader(r.Stream(t))}}
	if client := r.Client(t); client != nil {
		c.Client = capture.File{Name: r.Name + " client", Reader: bytes.NewReader(client)}
		c.OnMismatch = func(err *capture.LineError) { t.Error(err) }
	}
	var out bytes.Buffer
	stats, err := capture.Replay(t.Context(), c, steno.JSONLines(&out), steno.Options{NoEphemeral: !ephemeral})
	if err != nil {
		t.Fatal(err)
	}
	return out.Bytes(), stats
}

func TestCorpusHoldsItsTruths(t *testing.T) {
	all := corpus.All(t)
	if len(all) < 234 {
		t.Errorf("found %d recordings, want at least 234", len(all))
	}
	pinned := map[string]bool{}
	for _, name := range goldenRecordings {
		out, _ := replayRecording(t, corpus.Get(t, name), true)
		for _, e := range corpus.Decode(t, out) {
			pinned[vocabulary(&e)] = true
		}
	}
	for _, r := range all {
		t.Run(r.Name, func(t *testing.T) {
			t.Parallel()
			both, stats := replayRecording(t, r, true)
			envs := corpus.Decode(t, both)
			r.Check(t, envs)

			// What holds of the canonical lane then holds without the other one too.
			var canonical []byte
			for i, line := range slices.Collect(bytes.Lines(both)) {
				if !envs[i].Ephemeral {
					canonical = append(canonical, line...)
				}
			}
			if alone, _ := replayRecording(t, r, false); !bytes.Equal(alone, canonical) {
				t.Errorf("the canonical lane differs (-beside ephemerals +alone):\n%s", cmp.Diff(string(canonical), string(alone)))
			}
			if again, _ := replayRecording(t, r, true); !bytes.Equal(again, both) {
				t.Errorf("a second replay differs (-first +second):\n%s", cmp.Diff(string(both), string(again)))
			}

			drift := len(stats.Drift.Methods) + len(stats.Drift.Items) + len(stats.Drift.Fields)
			if r.Real() && (drift > 0 || stats.BadLines > 0) {
				t.Errorf("real Codex counts as drift %+v, with %d bad lines", stats.Drift, stats.BadLines)
			}
			unpinned := map[string]bool{}
			for i := range envs {
				if word := vocabulary(&envs[i]); !pinned[word] {
					unpinned[word] = true
				}
			}
			if len(unpinned) > 0 {
				t.Errorf("no golden file shows %q", slices.Sorted(maps.Keys(unpinned)))
			}
		})
	}
}

// vocabulary returns the sort of envelope that e is.
func vocabulary(e *envelope.Envelope) string {
	tool := e.ToolName
	if strings.Contains(tool, ".") {
		tool = "SERVER.TOOL"
	}
	return fmt.Sprintf("%s %s%s%s ephemeral=%t partial=%t", e.Kind, e.Note, e.EndReason, tool, e.Ephemeral, e.Partial)
}

func TestLongAnswerWritesLessThanItReads(t *testing.T) {
	for _, name := range []string{"0.147.0/long-answer", "0.177.3/long-answer"} {
		r := corpus.Get(t, name)
		out, stats := replayRecording(t, r, true)
		if read := len(r.Stream(t)); len(out) >= read || stats.Ephemeral == 0 {
			t.Errorf("%s: read %d bytes and wrote %d, with %d ephemerals", name, read, len(out), stats.Ephemeral)
		}
	}
}

// goldenRecordings between them show every sort of envelope in the corpus.
var goldenRecordings = []string{
	"0.147.0/approval-cancelled",
	"0.147.0/review",
	"0.147.0/subagent",
	"0.147.0/update-plan",
	"0.177.3/approval-accepted",
	"0.177.3/approval-auto",
	"0.177.3/async-message",
	"0.177.3/command-stream",
	"0.177.3/dynamic-tool",
	"0.177.3/fork",
	"0.177.3/interrupt-mcp",
	"0.177.3/interrupt-message",
	"0.177.3/interrupt-reasoning",
	"0.177.3/killed-command",
	"0.177.3/mcp-approval",
	"0.177.3/model-switch-compacts",
	"0.177.3/patch",
	"0.177.3/patch-streaming",
	"0.177.3/plan-mode",
	"0.177.3/reroute",
	"0.177.3/rollback",
	"0.177.3/stop-hook",
	"0.177.3/stream-cut-failed",
	"0.177.3/subagent-v2",
	"0.177.3/thread-admin",
	"0.177.3/tool-output-turn",
	"0.177.3/user-input",
	"0.177.3/view-image",
	"0.177.3/web-search",
	"cases/eof-mid-turn",
	"cases/huge-line",
	"cases/interrupt-open-items",
	"cases/unknown-item-and-enums",
}

// TestGolden pins what a truth does not judge: inputs, notes, details, keys and order.
func TestGolden(t *testing.T) {
	for _, name := range goldenRecordings {
		t.Run(name, func(t *testing.T) {
			r := corpus.Get(t, name)
			out, _ := replayRecording(t, r, true)
			got := "# " + r.Truth(t).About + "\n" + abridge(out)
			path := filepath.Join(corpus.Dir(t), "golden", name+".txt")
			if *updateGolden {
				if err := os.MkdirAll(filepath.Dir(path), 0o750); err != nil {
					t.Fatal(err)
				}
				if err := os.WriteFile(path, []byte(got), 0o600); err != nil {
					t.Fatal(err)
				}
			}
			want, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			if diff := cmp.Diff(string(want), got); diff != "" {
				t.Errorf("differs from %s, which -update rewrites (-want +got):\n%s", path, diff)
			}
		})
	}
}

var longID = regexp.MustCompile(`[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|[0-9a-f]{24}`)

// abridge makes JSON lines fit for review: an envelope a line, without its null
// and false members, with "~" for the seq of an ephemeral and @1, @2 … for long ids.
func abridge(jsonl []byte) string {
	aliases := map[string]string{}
	text := longID.ReplaceAllStringFunc(string(jsonl), func(id string) string {
		if aliases[id] == "" {
			aliases[id] = fmt.Sprint("@", len(aliases)+1)
		}
		return aliases[id]
	})
	var out strings.Builder
	for line := range strings.Lines(text) {
		head, rest := map[string]string{}, ""
		for quoted, value := range jsontext.Members(line) {
			switch name := jsontext.Unquote(quoted); {
			case value == "null" || value == "false" || name == "contract_version":
			case slices.Contains([]string{"seq", "kind", "ephemeral", "thread_id", "turn_id", "item_id"}, name):
				head[name] = strings.Trim(value, `"`)
			case name == "timestamp_iso":
				rest += " at=" + value[len(`"2006-01-02T15:`):len(`"2006-01-02T15:04:05.000`)]
			case name == "tool_input_json":
				rest += " " + name + "=" + clip(jsontext.Unquote(value), 700)
			case strings.Contains(line, `"ephemeral":true`):
				rest += " " + name + "=" + clip(value, 60)
			default:
				rest += " " + name + "=" + clip(value, 400)
			}
		}
		if head["ephemeral"] != "" {
			head["seq"] = "~"
		}
		place := strings.TrimRight(head["thread_id"]+"/"+head["turn_id"]+"/"+head["item_id"], "/")
		fmt.Fprintf(&out, "%2s %s %s%s\n", head["seq"], head["kind"], place, rest)
	}
	return out.String()
}

// clip cuts a long value, and pins what it cuts with a checksum.
func clip(value string, limit int) string {
	if len(value) <= limit {
		return value
	}
	return fmt.Sprintf("%s…(%d bytes, %08x)", strings.ToValidUTF8(value[:limit*2/3], ""), len(value), crc32.ChecksumIEEE([]byte(value)))
}
