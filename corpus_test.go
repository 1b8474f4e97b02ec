package steno_test

import (
	"bytes"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/steno/steno"
	"github.com/steno/steno/envelope"
	"github.com/steno/steno/internal/capture"
	"github.com/steno/steno/internal/testkit/corpus"
	"github.com/steno/steno/stenotest"
)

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
	byFolder := map[string][]string{}
	for _, name := range goldenRecordings {
		folder, scenario, _ := strings.Cut(name, "/")
		byFolder[folder] = append(byFolder[folder], scenario)
	}
	for folder, scenarios := range byFolder {
		t.Run(folder, func(t *testing.T) {
			captures := filepath.Dir(corpus.Get(t, folder+"/"+scenarios[0]).StreamPath)
			opts := &stenotest.GoldenOptions{Dir: filepath.Join("testdata", "golden", folder), Only: scenarios}
			if folder == "cases" { // one ends in mid-line, and its golden file shows the gap
				opts.Recorder.OnBadLine = func(err error) { t.Log(err) }
			}
			stenotest.Golden(t, captures, opts)
		})
	}
}
