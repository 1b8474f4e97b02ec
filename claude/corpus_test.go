package claude_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/steno/steno/agent"
	"github.com/steno/steno/agent/agenttest"
	"github.com/steno/steno/claude"
	"github.com/steno/steno/envelope"
	"github.com/steno/steno/internal/testkit/corpus"
	"github.com/steno/steno/internal/testkit/testenv"
)

func eachRecording(t *testing.T, test func(*testing.T, corpus.Recording)) {
	for _, recording := range corpus.AllClaude(t) {
		t.Run(recording.Name, func(t *testing.T) {
			t.Parallel()
			test(t, recording)
		})
	}
}

func TestFilesHoldTheTruth(t *testing.T) {
	eachRecording(t, func(t *testing.T, recording corpus.Recording) {
		r := newRig(t).files(recording.Projects)
		recording.Check(t, r.stored)
		for _, want := range recording.Truth(t).Threads {
			var got corpus.Thread
			for e, err := range r.History(t.Context(), want.ID, 0) {
				must(t, err)
				got.Parent += e.ParentThreadID
				got.CacheWrite1h += e.Detail().CacheWrite1h
				if e.Kind == envelope.SessionTitle {
					got.Title = e.Text
				}
				if e.ClientID != "" {
					got.ClientIDs = append(got.ClientIDs, e.ClientID)
				}
			}
			equal(t, "the parent", got.Parent, want.Parent)
			equal(t, "the title", got.Title, want.Title)
			equal(t, "the one-hour cache writes", got.CacheWrite1h, want.CacheWrite1h)
			if want.ClientIDs != nil {
				equal(t, "the client ids", got.ClientIDs, want.ClientIDs)
			}
		}
	})
}

func TestFilesKeepTheRules(t *testing.T) {
	eachRecording(t, func(t *testing.T, recording corpus.Recording) {
		if !strings.HasSuffix(recording.Name, "/subagent") {
			testenv.Slow(t)
		}
		agenttest.Files(t, claude.Agent(), recording.Projects)
	})
}

func TestAStreamTellsWhatTheFilesDoAndBothTellItOnce(t *testing.T) {
	eachRecording(t, func(t *testing.T, recording corpus.Recording) {
		if recording.StreamPath == "" {
			return // it ran in a terminal
		}
		stream := recording.Stream(t)
		want := newRig(t).files(recording.Projects)
		for name, got := range map[string]*rig{
			"the stream":             newRig(t).stream(stream),
			"the stream twice":       newRig(t).stream(stream).stream(stream),
			"the stream, then files": newRig(t).stream(stream).files(recording.Projects),
			"files, then the stream": newRig(t).files(recording.Projects).stream(stream),
		} {
			equal(t, name, got.facts(), want.facts())
			equal(t, name+": the bill", got.bill(), want.bill())
			equal(t, name+": usage is unreported", got.noted(envelope.NoteUsageUnreported), want.noted(envelope.NoteUsageUnreported))
			equal(t, name+": the faults", corpus.Faults(got.stored), nil)
		}
	})
}

func TestAStreamShowsTextAsItComes(t *testing.T) {
	r := newRig(t).stream(corpus.GetClaude(t, "2.1.358/hello").Stream(t))
	answer := r.of(envelope.AssistantText)[0]
	if len(r.live) == 0 {
		t.Fatal("there is no snapshot")
	}
	for _, e := range r.live {
		if e.ItemID != answer.ItemID || !strings.HasPrefix(answer.Text, e.Text) {
			t.Errorf("the snapshot %s %q does not lead to %s %q", e.ItemID, e.Text, answer.ItemID, answer.Text)
		}
	}
}

// A stream has only the sum of a sub-agent's output, of which the file may have billed a part.
func TestAStreamBillsOnlyTheRestOfASubagentThatWasImportedMidway(t *testing.T) {
	recording := corpus.GetClaude(t, "2.1.358/subagent")
	folder, _ := copyOf(t, recording.Name)
	paths, _ := filepath.Glob(filepath.Join(folder, "*", "subagents", "agent-*.jsonl"))
	text := read(t, paths[0])
	write(t, paths[0], text[:strings.Index(text, `"type":"tool_result"`)])
	r := newRig(t).file(agent.File{Path: paths[0]})
	equal(t, "the bills so far", len(r.of(envelope.TokenUsage)), 1)
	equal(t, "the bill", r.stream(recording.Stream(t)).bill(), newRig(t).files(recording.Projects).bill())
}
