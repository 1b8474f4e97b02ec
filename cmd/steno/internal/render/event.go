package render

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/steno/steno/envelope"
	"github.com/steno/steno/transcript"
)

// event prints what happened to a thread or a turn.
func (t *Text) event(th *thread, e *envelope.Envelope, c transcript.Change) {
	switch e.Kind {
	case envelope.SessionStarted:
		t.opening(th, e.Detail().Resumed)
	case envelope.SessionTitle:
		t.heading(th, bold, "━━ Title: "+e.Text)
	case envelope.SessionEnded:
		t.heading(th, bold, "━━ "+dotted("Session ended", string(e.EndReason)))
	case envelope.TurnStarted:
		th.numberTurn(c.Turn)
	case envelope.TurnEnded:
		t.turnEnded(th, e, c)
	case envelope.TurnReverted:
		t.heading(th, yellow, "↶ "+th.turnName(c.Turn)+" reverted: all that it holds is taken back, and its bill stands")
	default:
	}
}

func (t *Text) opening(th *thread, resumed bool) {
	t.heading(th, bold, "━━ "+dotted("Thread "+th.ID, t.lineage(th), when(resumed, "resumed")))
	if about := dotted(th.Model, th.Cwd); about != "" {
		t.lines(speech, dim, " "+oneLine(about))
	}
}

func (t *Text) lineage(th *thread) string { return th.lineage(t.threadName(th.ParentID)) }

func (th *thread) lineage(parent string) string {
	if th.Fork {
		return "fork of " + cmp.Or(parent, "another thread")
	}
	return when(th.ParentID != "", "sub-agent of "+parent)
}

func (th *thread) numberTurn(turn *transcript.Turn) { th.turns[turn] = len(th.turns) + 1 }

func (th *thread) turnName(turn *transcript.Turn) string {
	if n := th.turns[turn]; n > 0 {
		return fmt.Sprintf("Turn %d", n)
	}
	return "Turn " + turn.ID
}

var endStyles = map[envelope.EndReason]style{envelope.Completed: dim, envelope.Interrupted: yellow}

func (t *Text) turnEnded(th *thread, e *envelope.Envelope, c transcript.Change) {
	t.heading(th, cmp.Or(endStyles[e.EndReason], alarm), "── "+th.ending(e, c))
	t.lines(speech, red, trimmed(e.Text))
}

// ending says how a turn ended, and what it took.
func (th *thread) ending(e *envelope.Envelope, c transcript.Change) string {
	tokens := c.Turn.Bill.Total()
	return dotted(
		th.turnName(c.Turn)+" "+cmp.Or(string(e.EndReason), "ended")+when(e.EndReason == envelope.Lost, ": the recording ends before it does"),
		when(e.Recovered, "recovered"+when(c.Superseded, ", so no longer lost")),
		duration(e.Detail().DurationMs),
		when(!tokens.IsZero(), grouped(tokens.Input)+" tokens in, "+grouped(tokens.Output)+" out"),
	)
}

// warnings labels the notes that the reader must not miss.
var warnings = map[envelope.Note]struct {
	label string
	style style
}{
	envelope.NoteGap:             {"! Gap", alarm},
	envelope.NoteError:           {"! Error", alarm},
	envelope.NoteHookBlocked:     {"! Blocked", yellow},
	envelope.NoteHookStopped:     {"! Stopped", yellow},
	envelope.NoteHookFailed:      {"! Warning", yellow},
	envelope.NoteUnobserved:      {"! Unobserved", yellow},
	envelope.NoteWarning:         {"! Warning", yellow},
	envelope.NoteUsageUnreported: {"! Usage unreported", yellow},
	envelope.NoteReverted:        {"↶ Reverted", yellow},
}

// note prints the first line of a note as a heading, and the rest under it.
func (t *Text) note(th *thread, e *envelope.Envelope) {
	first, more, _ := strings.Cut(strings.TrimSpace(e.Text), "\n")
	if e.Note == envelope.NoteSpawned && th.ParentID != "" {
		first = "This thread is a " + t.lineage(th) + "."
		more = ""
	}
	title := "• " + cmp.Or(first, string(e.Note))
	st := dim
	if warning, ok := warnings[e.Note]; ok {
		title = warning.label + when(first != "", ": "+first)
		st = warning.style
	}
	t.heading(th, st, dotted(title, when(e.Detail().WillRetry, "will retry"), when(e.Recovered, "recovered"), flaws(e)))
	t.lines(speech, plain, trimmed(more))
}
