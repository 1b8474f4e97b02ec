package rollout_test

import (
	"io"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/steno/steno/envelope"
	"github.com/steno/steno/rollout"
)

func TestOnlyAThreadThatWasReadWholeSaysSo(t *testing.T) {
	begun := meta(1, "") + ask(2, "a") + say("A") + spend(5, 5)
	file := begun + strings.Replace(done(2), "12:00:00", "12:00:09", 1)
	text := strings.NewReader
	for name, test := range map[string]struct {
		in    io.Reader
		whole bool
	}{
		"whole":               {text(file), true},
		"torn":                {in: text(file[:len(file)-9])},
		"with a broken row":   {in: text(begun + "{]\n" + done(2))},
		"with a bill lost":    {in: text(begun + say("B") + spend(5, 20) + done(2))},
		"with an absurd bill": {in: text(begun + say("B") + spend(1<<62, 1<<62+5) + done(2))},
		"without its start":   {in: text(meta(1, `,"history_base":{"thread_id":"`+id(1)+`"}`) + ask(2, "a"))},
		"without its review":  {in: text(begun + line("event_msg", `"type":"entered_review_mode"`) + done(2))},
		"on a failing disk":   {in: io.MultiReader(text(file), iotest.ErrReader(io.ErrClosedPipe))},
	} {
		t.Run(name, func(t *testing.T) {
			var last envelope.Envelope
			for e, err := range rollout.Read(test.in, nil) {
				if err == nil {
					last = e
				}
			}
			if got := last.Note == envelope.NoteGapClosed; got != test.whole {
				t.Fatalf("the last envelope is %+v", last)
			}
			if test.whole && (!last.Time.Equal(time.Date(2026, 3, 1, 12, 0, 9, 0, time.UTC)) || !last.Recovered || last.Detail().Of != "") {
				t.Errorf("the note is %+v", last)
			}
		})
	}
}
