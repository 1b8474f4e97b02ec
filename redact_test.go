package steno_test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/steno/steno"
	"github.com/steno/steno/envelope"
	"github.com/steno/steno/internal/keys"
)

// History that has lost an item's id knows the item by its text.
func TestAnItemIsKnownAgainHoweverEitherCopyIsRedacted(t *testing.T) {
	text := "deploy 4711 with ghp_" + strings.Repeat("a1B", 12)
	ways := map[string]steno.Options{
		"by default":  {},
		"not at all":  {NoRedact: true},
		"by pattern":  {Secrets: []*regexp.Regexp{regexp.MustCompile(`\d{4}`)}},
		"by function": {Redact: func(e *envelope.Envelope) { e.Text = strings.ReplaceAll(e.Text, "deploy", "...") }},
	}
	live := envelope.Envelope{Kind: envelope.AssistantText, ThreadID: "th", TurnID: "t", ItemID: "a", Text: text}
	cut, imported := live, live
	cut.Text, cut.Partial = text[:len(text)-10], true
	imported.ItemID, imported.Recovered = keys.Unnamed(live.Kind, text, 0), true

	for firstWay, first := range ways {
		for secondWay, second := range ways {
			for name, c := range map[string]struct {
				first, second envelope.Envelope
				envelopes     int
			}{"live first": {live, imported, 2}, "imported first": {imported, live, 2}, "cut first": {cut, imported, 3}} {
				var sink archive
				record := func(opts steno.Options, e envelope.Envelope) {
					opts.Emit = true
					rec := steno.New(&sink, &opts)
					noError(t, rec.Append(t.Context(), e), rec.Close(t.Context()))
				}
				record(first, c.first)
				record(second, c.second)
				if got := sink.envelopes; len(got) != c.envelopes || got[len(got)-1].Key != got[1].Key {
					t.Errorf("%s, redacted %s and then %s: got %+v", name, firstWay, secondWay, got[1:])
				}
			}
		}
	}
}
