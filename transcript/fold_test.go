package transcript_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/steno/steno/envelope"
	"github.com/steno/steno/transcript"
)

func TestFold(t *testing.T) {
	lost := []step{
		start("a"), call("a", "c", "shell"), say("a", "m", "hal").partial().key("m"), result("a", "c", "so").partial().key("r"),
		note("a", envelope.NoteUsageUnreported, "lost"), end("a", envelope.Lost).key("end"),
	}
	for _, test := range []struct {
		name    string
		steps   []step
		want    string
		verdict string
	}{
		{"parallel calls pair by id",
			[]step{start("a"), call("a", "1", "x"), call("a", "2", "y"), result("a", "2", "Y"), result("a", "1", "X"), done("a")},
			"a(x=X y=Y)", ""},
		{"a result comes after its turn, while another has the same id",
			[]step{start("a"), call("a", "1", "shell"), done("a"), start("b"), call("b", "1", "y"), result("a", "1", "A"), result("b", "1", "B"), done("b")},
			"a(shell=A) b(y=B)", ""},
		{"a call precedes its turn's start, or has none",
			[]step{call("a", "1", "shell"), start("a"), result("a", "1", "A"), done("a"), call("b", "1", "shell"), result("b", "1", "B")},
			"a(shell=A) b(shell=B)", ""},
		{"an id starts again",
			[]step{start("a"), say("a", "m", "one"), call("a", "1", "x"), result("a", "1", "X"), say("a", "m", "t").live(), say("a", "m", "two"), call("a", "1", "y"), result("a", "1", "Y"), done("a")},
			"a(one x=X two y=Y)", ""},
		{"items outside any turn stay in their place",
			[]step{say("", "", "1"), say("", "", "2"), start("a"), done("a"), bill("", "m", 1), start("b"), done("b"), say("", "", "3")},
			"(1 2) a() b() (3)", ""},
		{"an unknown kind takes a number and nothing else",
			[]step{{Kind: "novel", TurnID: "z"}, step{Kind: "novel", TurnID: "z"}.live(), start("a"), done("a")},
			"a()", ""},
		{"ephemerals are content so far",
			[]step{start("a"), say("a", "m", "h").live(), call("a", "c", "shell"), result("a", "c", "o").live(), say("a", "m", "hi").live()},
			"a(shell=o~ hi~)", "warning still_running, warning still_running"},
		{"an ephemeral comes before anything of its turn",
			[]step{say("a", "m", "h").live()}, "a(h~)", ""},
		{"only a command's output outlasts its turn",
			[]step{start("a"), say("a", "m", "h").live(), call("a", "p", "apply_patch").live(), call("a", "c", "shell"), result("a", "c", "o").live(), done("a"), say("a", "n", "late").live()},
			"a(shell=o~)", "warning still_running"},
		{"a lost turn", lost,
			"a(shell=so hal usage_unreported)", "warning partial, warning partial, warning usage_unreported, missing lost_turn"},
		{"a lost turn is healed",
			append(lost[:len(lost):len(lost)], say("a", "m", "half").recovered().key("m"), result("a", "c", "some").recovered().key("r"), done("a").recovered().key("end")),
			"a(shell=some half)", ""},
		{"healing leaves usage that went unreported for another reason",
			[]step{start("a"), note("a", envelope.NoteUsageUnreported, "review"), end("a", envelope.Lost).key("end"), done("a").recovered().key("end")},
			"a(usage_unreported)", "warning usage_unreported"},
		{"what is recovered is placed by its time",
			[]step{start("a").at(10), done("a"), start("c").at(30), say("c", "2", "2").at(32), say("c", "4", "4").at(34), done("c"),
				start("b").at(20).recovered(), done("b").recovered(), say("c", "3", "3").at(33).recovered(), say("c", "1", "1").at(31).recovered(), say("c", "5", "timeless").recovered()},
			"a() b() c(1 2 3 4 timeless)", ""},
		{"a call is recovered after its result",
			[]step{start("a"), result("a", "1", "X"), call("a", "1", "x").recovered(), done("a")}, "a(x=X)", ""},
		{"a reverted turn vanishes, also with what comes later",
			[]step{start("a"), call("a", "c", "shell"), say("a", "m", "h").partial(), done("a"), revert("a"), result("a", "c", "o").live(), result("a", "c", "out"), start("b"), done("b")},
			"b()", ""},
		{"a skipped seq", []step{start("a"), done("a").seq(5)}, "a()", "missing numbering"},
		{"a seq again", []step{say("", "", "1").key("k"), say("", "", "1").key("k").seq(1)}, "(1)", "damaged numbering"},
		{"a key again", []step{say("", "", "1").key("k"), say("", "", "2").key("k")}, "(1)", "damaged repeated_key"},
		{"what is final is not superseded", []step{say("", "", "1").key("k"), say("", "", "2").key("k").recovered()}, "(1)", "damaged repeated_key"},
		{"only what is recovered supersedes", []step{say("", "", "1").key("k").partial(), say("", "", "2").key("k")}, "(1)", "warning partial, damaged repeated_key"},
		{"another thread's envelope", []step{{Kind: envelope.UserMessage, ThreadID: "other"}}, "", "damaged numbering"},
		{"a second session", []step{{Kind: envelope.SessionStarted}}, "", "damaged numbering"},
		{"a result with no call", []step{start("a"), result("a", "1", "X"), done("a")}, "a(=X)", "missing pairing"},
		{"a call with no result", []step{start("a"), call("a", "1", "x"), done("a")}, "a(x)", "missing pairing"},
		{"a command outlasts the session", []step{call("a", "1", "shell"), {Kind: envelope.SessionEnded}}, "a(shell)", "missing pairing"},
		{"a turn is overtaken", []step{start("a"), start("b"), done("b")}, "a() b()", "missing pairing"},
		{"a turn has no start", []step{done("a")}, "a()", "missing pairing"},
		{"a turn starts and ends twice", []step{start("a"), start("a"), done("a"), done("a")}, "a()", "damaged pairing, damaged pairing"},
		{"a gap", []step{note("", envelope.NoteGap, "")}, "(gap)", "missing gap"},
		{"a revert of unknown turns", []step{note("", envelope.NoteReverted, "")}, "(reverted)", "warning unknown_revert"},
		{"cut content", []step{{Kind: envelope.UserMessage, Text: "x", Truncated: true}}, "(x)", "warning truncated"},
	} {
		t.Run(test.name, func(t *testing.T) {
			thread := fold(script(test.steps...))
			if got := sketch(thread); got != test.want {
				t.Errorf("turns are %q, want %q", got, test.want)
			}
			var findings []string
			for _, f := range thread.Verdict() {
				findings = append(findings, fmt.Sprint(f.Severity, " ", f.Code))
			}
			if got := strings.Join(findings, ", "); got != test.verdict {
				t.Errorf("verdict is %q, want %q", got, test.verdict)
			}
			complete := !strings.Contains(test.verdict, "missing") && !strings.Contains(test.verdict, "damaged")
			if got := thread.Verdict().Complete(); got != complete {
				t.Errorf("Complete() = %v", got)
			}
		})
	}
}

func TestRevertedTurnKeepsItsBillAndLosesItsPlan(t *testing.T) {
	plan := func(turn, text string) step { return step{Kind: envelope.Plan, TurnID: turn, Text: text} }
	thread := fold(script(
		start("a"), plan("a", "first"), plan("a", "second"), bill("a", "x", 1).key("bill"), bill("a", "", 2), done("a"),
		start("b"), plan("b", "third"), bill("b", "x", 10), done("b"), revert("b"), bill("a", "x", 1).key("bill"),
	))
	got := []transcript.Bill{thread.Bill, thread.Turns()[0].Bill, thread.Reverted()[0].Bill}
	want := []transcript.Bill{
		{"x": {Input: 11, Total: 11}, "": {Input: 2, Total: 2}},
		{"x": {Input: 1, Total: 1}, "": {Input: 2, Total: 2}},
		{"x": {Input: 10, Total: 10}},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("bills (-want +got):\n%s", diff)
	}
	if got := thread.Bill.Total().Input; got != 13 {
		t.Errorf("total input is %d, want 13", got)
	}
	if got := thread.Plan().Envelope.Text; got != "second" {
		t.Errorf("plan is %q, want second", got)
	}
	if items := thread.Reverted()[0].Items(); len(items) > 0 {
		t.Errorf("the reverted turn holds %d items", len(items))
	}
}

func TestThreadKeepsTheLatestOfItsFacts(t *testing.T) {
	thread := fold(script(
		step{Kind: envelope.SessionTitle, Text: "new"}.at(2),
		step{Kind: envelope.SessionTitle, Text: "old"}.at(1).recovered(),
		step{Kind: envelope.Usage, ContextUsedTokens: 5, ContextWindowTokens: 100}.at(2),
		step{Kind: envelope.Usage, ContextUsedTokens: 7}.at(3),
		step{Kind: envelope.Usage, ContextUsedTokens: 1}.at(1).recovered(),
		step{Kind: envelope.SystemNote, Note: envelope.NoteSpawned, ParentThreadID: "parent"},
	))
	got := fmt.Sprintln(thread.ID, thread.Title, thread.ContextUsed, thread.ContextWindow, thread.ParentID)
	if want := "th new 7 100 parent\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestOutlineForgetsAnItemAtTheNextAdd(t *testing.T) {
	thread := transcript.Thread{Outline: true}
	var seen []string
	for _, e := range script(say("a", "m", "hi"), call("a", "c", "x"), result("a", "c", "out"), bill("a", "m", 1)) {
		thread.Add(e)
		seen = append(seen, sketch(&thread))
	}
	if diff := cmp.Diff([]string{"", "a(hi)", "a(x)", "a(x=out)", "a()"}, seen); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

// BenchmarkFold folds one long turn, half of it recovered in reverse order.
func BenchmarkFold(b *testing.B) {
	for _, n := range []int64{1_000, 10_000, 100_000} {
		var steps []step
		for i := range n / 4 {
			id := fmt.Sprint(i)
			steps = append(steps, call("a", id, "shell").at(i), result("a", id, "out").at(i),
				say("a", id, "x").live(), say("a", id, "xy").at(n/4-i).recovered())
		}
		envs := script(steps...)
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				fold(envs).Verdict()
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*len(envs)), "ns/envelope")
		})
	}
}
