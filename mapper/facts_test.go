package mapper_test

import (
	"math"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/steno/steno/envelope"
	"github.com/steno/steno/mapper"
)

func TestFacts(t *testing.T) {
	const (
		session  = `{"id":0,"result":{"thread":{"id":"th"},"model":"m","cwd":"/w","serviceTier":"priority"}}`
		ask      = `>{"id":1,"method":"turn/start","params":{"threadId":"th","input":[{"type":"text","text":"one"}]}}`
		askPlain = `>{"id":1,"method":"turn/start","params":{"threadId":"th","serviceTier":null}}`
		accepted = `{"id":1,"result":{"turn":{"id":"t1"}}}`
		steer    = `>{"id":2,"method":"turn/steer","params":{"threadId":"th","input":[{"type":"text","text":"two"}]}}`
		steered  = `{"id":2,"result":{"turnId":"t1"}}`
		withheld = "This prompt was sent, and kept from the model:\n"
	)
	veto := note("hook/completed", `"run":{"eventName":"userPromptSubmit","status":"blocked"}`)
	echo := completed(`"type":"userMessage","id":"u","content":[{"type":"text","text":"one"}]`)
	spawn := completed(`"type":"collabAgentToolCall","id":"c","tool":"spawnAgent","receiverThreadIds":["child"]`)
	childBegins := `{"method":"turn/started","params":{"threadId":"child","turn":{"id":"c1"}}}`
	for name, test := range map[string]struct{ lines, want []string }{
		"a veto that overtakes the response": {[]string{ask, begin("t1"), veto, end("t1"), accepted}, []string{withheld + "one"}},
		"a vetoed steer":                     {[]string{ask, begin("t1"), echo, accepted, steer, steered, veto, end("t1")}, []string{withheld + "two"}},
		"a null tier":                        {[]string{askPlain, accepted, begin("t1"), total(5, 5)}, []string{"bill "}},
		"a tier that changes in a turn": {[]string{
			begin("t1"), echo, note("thread/settings/updated", `"threadSettings":{"serviceTier":"flex"}`), total(5, 5), end("t1"),
			begin("t2"), total(10, 5),
		}, []string{"bill priority", "bill flex"}},
		"a sub-agent":                   {[]string{begin("t1"), spawn, childBegins}, []string{"child in /w"}},
		"a sub-agent that speaks first": {[]string{begin("t1"), childBegins, spawn}, []string{"child in /w"}},
		"an absurd total":               {[]string{begin("t1"), total(5, 5), total(math.MaxInt, math.MaxInt-5)}, []string{"bill priority", "gap"}},
		"an absurd response": {
			[]string{begin("t1"), note("rawResponse/completed", `"responseId":"r","usage":{"inputTokens":9223372036854775807}`)}, []string{"gap"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			var got []string
			for _, e := range play(mapper.New(nil), append([]string{session}, test.lines...)) {
				switch {
				case e.Note == envelope.NotePromptWithheld:
					got = append(got, e.Text)
				case e.Note == envelope.NoteGap:
					got = append(got, "gap")
				case e.Kind == envelope.TokenUsage:
					got = append(got, "bill "+e.Detail().ServiceTier)
				case e.ThreadID == "child" && e.Cwd != "":
					got = append(got, "child in "+e.Cwd)
				}
			}
			if diff := cmp.Diff(test.want, got); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		})
	}
}
