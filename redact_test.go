package steno_test

import (
	"hash/crc32"
	"regexp"
	"strconv"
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

func TestAKeySaysNothingOfASecretAndStillFindsWhatFormat1Stored(t *testing.T) {
	text := func(password string) string { return "psql postgres://app:" + password + "@db/orders" }
	digests := func(kind envelope.Kind, password string) (today, format1 string) {
		sum := func(s string) string { return strconv.FormatUint(uint64(crc32.ChecksumIEEE([]byte(s))), 36) }
		return sum(string(kind) + text("[REDACTED:url-password]")), sum(string(kind) + text(password))
	}
	for kind, facts := range map[envelope.Kind]func(password string, n int) []envelope.Envelope{
		envelope.UserMessage: func(password string, n int) []envelope.Envelope {
			id := keys.Unnamed(envelope.UserMessage, text(password), n)
			return []envelope.Envelope{{Kind: envelope.UserMessage, ItemID: id, Text: text(password), Key: keys.Item("t", id, envelope.UserMessage)}}
		},
		envelope.ToolCall: func(password string, n int) []envelope.Envelope {
			id := keys.Unnamed(envelope.ToolCall, text(password), n)
			return []envelope.Envelope{
				{Kind: envelope.ToolCall, ItemID: id, ToolCallID: id, ToolInputJSON: `{"command":"` + text(password) + `"}`, Key: keys.Item("t", id, envelope.ToolCall)},
				{Kind: envelope.ToolResult, ItemID: id, ToolCallID: id, ToolResult: "ok", Key: keys.Item("t", id, envelope.ToolResult)},
			}
		},
		"": func(password string, n int) []envelope.Envelope {
			return []envelope.Envelope{{Kind: envelope.Plan, Text: text(password), Key: keys.Nth(keys.Event("t", "plan", text(password)), n)}}
		},
	} {
		if a, b := facts("hunter2", 0)[0].Key, facts("letmein", 0)[0].Key; a != b {
			t.Errorf("the keys %q and %q tell two passwords apart", a, b)
		}
		for _, redactedSince := range []bool{false, true} {
			var sink archive
			record := func(noRedact bool, respell *strings.Replacer, all []envelope.Envelope) {
				rec := steno.New(&sink, &steno.Options{Emit: true, NoRedact: noRedact})
				for _, e := range all {
					e.ThreadID, e.TurnID, e.Recovered = "th", "t", true
					e.Key, e.ItemID, e.ToolCallID = respell.Replace(e.Key), respell.Replace(e.ItemID), respell.Replace(e.ToolCallID)
					noError(t, rec.Append(t.Context(), e))
				}
				noError(t, rec.Detach(t.Context()))
			}
			first := facts("hunter2", 0)
			record(!redactedSince, strings.NewReplacer(digests(kind, "hunter2")), first)
			if strings.HasSuffix(sink.envelopes[1].Key, first[0].Key) {
				t.Fatalf("%q is today's spelling", sink.envelopes[1].Key)
			}
			for range 2 {
				record(false, strings.NewReplacer(), append(first, facts("letmein", 1)...))
				if got := sink.envelopes[1:]; len(got) != 2*len(first) {
					t.Errorf("%s, redacted since %t: got %+v", kind, redactedSince, got)
				}
			}
		}
	}
}

func TestASecretGoesFromEveryMemberWithFreeText(t *testing.T) {
	secret := "ghp_" + strings.Repeat("a1B", 12)
	document := `{"remark":"` + secret + `"}`
	var sink archive
	rec := steno.New(&sink, &steno.Options{Emit: true})
	noError(t, rec.Append(t.Context(), envelope.Envelope{
		Kind: envelope.SessionStarted, ThreadID: "th", Text: secret, Cwd: "/home/" + secret, ToolName: secret,
		ToolInputJSON: document, ToolResult: secret, Details: []byte(document), Unknown: []byte(document),
	}), rec.Close(t.Context()))
	if line, err := sink.envelopes[0].AppendJSON(nil); err != nil || strings.Contains(string(line), secret) {
		t.Errorf("got %s, %v", line, err)
	}
}
