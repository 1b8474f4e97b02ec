package ledger_test

import (
	"cmp"
	"fmt"
	"strings"
	"testing"
	"time"

	gocmp "github.com/google/go-cmp/cmp"

	"github.com/steno/steno/envelope"
	"github.com/steno/steno/internal/keys"
	"github.com/steno/steno/internal/ledger"
	"github.com/steno/steno/transcript"
	"github.com/steno/steno/usage"
)

// byText is the rule of an agent whose history knows a prompt only by its text.
func byText(e *envelope.Envelope, _ *envelope.Detail) keys.Identity {
	if e.Kind != envelope.UserMessage {
		return keys.Identity{}
	}
	return keys.Identity{
		Offers: []keys.Alias{keys.AliasOf(fmt.Sprint(e.Recovered, e.Text))},
		Seeks:  []keys.Alias{keys.AliasOf(fmt.Sprint(!e.Recovered, e.Text))},
	}
}

// A log is a stored transcript. Each run is a new process that loads it.
type log struct {
	stored  []envelope.Envelope
	removed time.Time
}

func (l *log) run(given ...envelope.Envelope) {
	thread := ledger.NewThread("th", byText)
	thread.SetRemoved(l.removed, false)
	for _, e := range l.stored {
		thread.Load(&e)
	}
	for _, e := range given {
		e.ThreadID = "th"
		l.stored, _ = thread.Admit(l.stored, &e)
	}
}

func (l *log) fold() *transcript.Thread {
	fold := new(transcript.Thread)
	for _, e := range l.stored {
		fold.Add(e)
	}
	return fold
}

func (l *log) want(t *testing.T, want string) {
	t.Helper()
	got := []string{}
	for _, e := range l.stored {
		got = append(got, cmp.Or(string(e.Note), string(e.Kind)))
	}
	if diff := gocmp.Diff(strings.Fields(want), got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func at(second int64, kind envelope.Kind, key string) envelope.Envelope {
	return envelope.Envelope{Kind: kind, Key: key, Time: time.Unix(second, 0), Text: key}
}

func turn(second int64, kind envelope.Kind, id string) envelope.Envelope {
	e := at(second, kind, keys.Turn(id, kind))
	e.TurnID = id
	return e
}

func note(second int64, code envelope.Note, key string) envelope.Envelope {
	e := at(second, envelope.SystemNote, key)
	e.Note = code
	return e
}

func withTotal(e envelope.Envelope, total int64) envelope.Envelope {
	e.SetDetail(envelope.Detail{Total: &usage.Tokens{Input: total, Total: total}})
	return e
}

func bill(second int64, model string, cost, total int64) envelope.Envelope {
	e := withTotal(at(second, envelope.TokenUsage, fmt.Sprint("bill", total)), total)
	e.Model = model
	e.SetTokens(usage.Tokens{Input: cost})
	return e
}

func history(all ...envelope.Envelope) []envelope.Envelope {
	for i := range all {
		all[i].Recovered = true
	}
	return all
}

func TestAFactIsKnownByItsKeyOrByItsAgentsRule(t *testing.T) {
	prompt := func(key string) envelope.Envelope {
		return envelope.Envelope{Kind: envelope.UserMessage, Key: key, Text: "go on"}
	}
	var l log
	l.run(prompt("live"), prompt("live"))
	l.run(history(prompt("first"), prompt("second"))...)
	l.run(history(prompt("first"), prompt("second"))...)
	l.want(t, "session_started user_message user_message")
}

func TestANewTurnClosesWhatAnEarlierProcessLeftOpen(t *testing.T) {
	var l log
	l.run(turn(1, envelope.TurnStarted, "a"))
	l.run(turn(2, envelope.TurnStarted, "b"))
	l.want(t, "session_started turn_started usage_unreported turn_ended turn_started")
}

func TestHistoryGivesAGapsBillItsModels(t *testing.T) {
	var l log
	l.run(bill(1, "a", 10, 10))
	l.run(bill(9, "a", 5, 65))
	l.want(t, "session_started token_usage token_usage gap token_usage")
	for range 2 {
		l.run(history(bill(1, "a", 10, 10), bill(2, "a", 20, 30), bill(3, "b", 30, 60))...)
		l.want(t, "session_started token_usage token_usage gap token_usage usage_attributed usage_attributed gap_closed")
	}
	fold := l.fold()
	if diff := gocmp.Diff(transcript.Bill{"a": {Input: 35, Total: 35}, "b": {Input: 30, Total: 30}}, fold.Bill); diff != "" {
		t.Errorf("the bill (-want +got):\n%s", diff)
	}
	if verdict := fold.Verdict(); len(verdict) > 0 {
		t.Errorf("the verdict is %v", verdict)
	}
}

func TestAWholeHistoryClosesOnlyTheGapsThatItCanFill(t *testing.T) {
	whole := func(second int64) envelope.Envelope {
		return history(note(second, envelope.NoteGapClosed, keys.Whole))[0]
	}
	var l log
	l.run(history(note(5, envelope.NoteGap, "torn row"))...)
	l.run(note(6, envelope.NoteGap, "lost message"), whole(5))
	l.want(t, "session_started gap gap")
	l.run(whole(7), whole(8))
	l.want(t, "session_started gap gap gap_closed")
	if verdict := l.fold().Verdict(); len(verdict) != 1 || verdict[0].Text != "lost message" {
		t.Errorf("the verdict is %v", verdict)
	}
}

func TestARemovedThreadGoesOnWithoutItsPast(t *testing.T) {
	start := withTotal(at(1, envelope.SessionStarted, ""), 0)
	start.Cwd = "/project"
	past := history(start, at(2, envelope.UserMessage, "secret"), bill(3, "m", 10, 10), note(3, envelope.NoteGapClosed, keys.Whole))
	l := log{removed: time.Unix(5, 0)}
	l.run(past...)
	l.run(start, at(6, envelope.SessionTitle, "opened"), withTotal(at(6, envelope.Usage, "context"), 10))
	l.want(t, "")

	l.run(append(past, at(7, envelope.UserMessage, "new"), bill(8, "m", 5, 15))...)
	l.run(append(past, history(note(9, envelope.NoteGapClosed, keys.Whole))...)...)
	l.want(t, "session_started gap user_message token_usage")
	if fold := l.fold(); fold.Cwd != "/project" || fold.Bill.Total().Input != 5 || fold.Verdict().Complete() {
		t.Errorf("got %+v", fold)
	}

	l.removed = time.Time{}
	l.run(append(past, history(note(9, envelope.NoteGapClosed, keys.Whole))...)...)
	if fold := l.fold(); fold.Bill.Total().Input != 15 || !fold.Verdict().Complete() {
		t.Errorf("restored: %v, %v", fold.Bill, fold.Verdict())
	}
}

func TestOnlyAChangeOfTitleIsAFact(t *testing.T) {
	title := func(second int64, text string) envelope.Envelope {
		e := at(second, envelope.SessionTitle, fmt.Sprint(second))
		e.Text = text
		return e
	}
	var l log
	l.run(title(1, "a"), title(2, "b"))
	l.run(title(3, "b"), title(4, "a"))
	l.want(t, "session_started session_title session_title session_title")
}

// Two stores, or a store and a capture, may each have seen a part of one thread.
func TestTwoRecordingsBillOnceInEitherOrder(t *testing.T) {
	var outage log
	outage.run(bill(1, "a", 10, 10))
	outage.run(bill(9, "a", 5, 65))
	partial := []envelope.Envelope{bill(1, "a", 10, 10), bill(2, "b", 20, 30)}
	for _, order := range [][2][]envelope.Envelope{{outage.stored, partial}, {partial, outage.stored}} {
		var l log
		for range 2 {
			l.run(order[0]...)
			l.run(order[1]...)
		}
		if got := l.fold().Bill; got.Total().Input != 65 || got["b"].Input != 20 {
			t.Errorf("the bill is %v", got)
		}
	}
	// After a revert, the total runs through the same stretch again.
	outage.run(turn(10, envelope.TurnReverted, "x"), bill(11, "b", 20, 30))
	if got := outage.fold().Bill; got.Total().Input != 85 {
		t.Errorf("after a revert, the bill is %v", got)
	}
}
