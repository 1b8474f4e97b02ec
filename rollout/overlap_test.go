package rollout_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/steno/steno"
	"github.com/steno/steno/envelope"
	"github.com/steno/steno/internal/testkit/corpus"
	"github.com/steno/steno/internal/testkit/testenv"
	"github.com/steno/steno/rollout"
	"github.com/steno/steno/stenotest"
)

func TestTheFullerCopyOfAnOutputWins(t *testing.T) {
	t.Parallel()
	var want strings.Builder
	for n := range 30000 {
		fmt.Fprintln(&want, n+1)
	}
	testenv.EachCodex(t, func(t *testing.T, _, bin string) {
		bill := stenotest.Bill{Input: 1000, Output: 10}
		codex := stenotest.NewCodex(t, bin, stenotest.Script(stenotest.Reply{stenotest.Run("seq 1 30000"), bill}, stenotest.Reply{stenotest.Say("Done."), bill}))
		live := record(t, codex, func(s *session) {
			s.start(nil)
			s.runWith(nil)
		})
		var m memory
		if got := tell(t, sequence(m.importHome(t, codex))); !strings.Contains(got, "(cut)") {
			t.Fatal("Codex has not cut its copy")
		}
		m.add(t, sequence(live.all))
		if again := m.importHome(t, codex); len(again) > 0 {
			t.Errorf("the cut copy came back: %d envelopes", len(again))
		}
		m.isSound(t)
		var shown []string
		for _, thread := range m.threads() {
			for _, turn := range thread.Turns() {
				for _, item := range turn.Items() {
					if item.Result != nil {
						shown = append(shown, item.Result.ToolResult)
					}
				}
			}
		}
		if !slices.Equal(shown, []string{want.String()}) {
			t.Errorf("%d results are shown, and not just the whole one", len(shown))
		}
	})
}

func TestAUsersCommandEndsUnderTheIDThatItBeganWith(t *testing.T) {
	eachCut(t, "0.147.0/user-shell", func(_, healed []envelope.Envelope) string {
		ids := map[string]bool{}
		var last envelope.Envelope
		for _, e := range healed {
			if e.ToolCallID != "" {
				ids[e.ToolCallID] = true
				last = e
			}
		}
		if len(ids) != 1 || last.Kind != envelope.ToolResult || last.Partial {
			return fmt.Sprintf("the calls are %v, and end with %+v", ids, last)
		}
		return ""
	})
}

func TestAScriptThatRanDuringAnOutageIsImported(t *testing.T) {
	r := corpus.Get(t, "0.147.0/code-mode")
	lines := slices.Collect(bytes.Lines(r.Stream(t)))
	find := func(text string) int {
		return slices.IndexFunc(lines, func(line []byte) bool { return bytes.Contains(line, []byte(text)) })
	}
	// The connection drops after the script's first command, and is back for its bill.
	dropped := find(`"exitCode":0`) + 1
	back := find("thread/tokenUsage/updated")
	var m memory
	rec := steno.New(&m, &steno.Options{Emit: true, NoEphemeral: true})
	for _, line := range slices.Concat(lines[:dropped], [][]byte{nil}, lines[back:]) {
		err := rec.Received(t.Context(), line)
		if line == nil {
			err = rec.Called(t.Context(), "initialize", nil, nil)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	if err := rec.Close(t.Context()); err != nil {
		t.Fatal(err)
	}
	added := tell(t, sequence(m.importFiles(t, r.RolloutPath)))
	if !strings.Contains(added, "exec Script completed") || strings.Contains(added, "Script failed") {
		t.Errorf("want just the script of the outage, and got %q", added)
	}
}

func TestAReviewWithoutItsAskersFileIsBilledOnce(t *testing.T) {
	t.Parallel()
	testenv.EachCodex(t, func(t *testing.T, version, bin string) {
		codex, billed, live := scenarios["a review"].record(t, version, bin)
		files := filesOf(t, codex.Home)
		slices.SortFunc(files, func(a, b string) int { return strings.Compare(filepath.Base(a), filepath.Base(b)) })
		alone := filepath.Join(t.TempDir(), filepath.Base(files[1]))
		if err := os.WriteFile(alone, must(os.ReadFile(files[1])), 0o600); err != nil {
			t.Fatal(err)
		}
		var homeFirst, aloneFirst memory
		live.importFiles(t, alone)
		homeFirst.importFiles(t, files[0], alone)
		if tokens(aloneFirst.importFiles(t, alone)) == 0 {
			t.Error("the review alone has no bill")
		}
		aloneFirst.importFiles(t, files[0], alone)
		for name, m := range map[string]*memory{"a recording": live, "an import": &homeFirst, "nothing": &aloneFirst} {
			if got := tokens(m.all); got != billed {
				t.Errorf("after %s: %d tokens, want %d", name, got, billed)
			}
			m.isSound(t)
		}
	})
}

func TestAQuestionIsImportedAsItIsRecorded(t *testing.T) {
	for _, version := range []string{"0.147.0/", "0.177.3/"} {
		r := corpus.Get(t, version+"plan-mode")
		var live, imported memory
		live.replay(t, r)
		imported.importFiles(t, r.RolloutPath)
		questions := func(m *memory) []string {
			return factsOf(slices.DeleteFunc(m.all, func(e envelope.Envelope) bool { return !strings.HasPrefix(string(e.Note), "input_") }))
		}
		if got, want := questions(&imported), questions(&live); len(want) != 2 || !slices.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", r.Name, got, want)
		}
	}
}

func TestWhatIsNotKnownIsDrift(t *testing.T) {
	file := meta(1, "") + ask(2, "a") + line("hologram", `"a":1`) + event("telepathy", "") + response("dream", `"a":1`) +
		completed("Chart", "") + returned("c", "x") + event("agent_message", `,"message":7`)
	var got []string
	story(t, file, &rollout.Options{OnDrift: func(kind string) { got = append(got, kind) }})
	want := []string{
		"hologram", "event_msg/telepathy", "response_item/dream", "item Chart",
		"response_item/function_call_output without a call", "event_msg/agent_message.message",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
