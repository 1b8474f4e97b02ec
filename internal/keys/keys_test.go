package keys_test

import (
	"strings"
	"testing"

	"github.com/steno/steno/envelope"
	"github.com/steno/steno/internal/keys"
	"github.com/steno/steno/usage"
)

// Stores hold these spellings, so a change here would double what users have recorded.
func TestSpellingsNeverChange(t *testing.T) {
	total := usage.Tokens{Input: 1, Cached: 2, CacheWrite: 3, Output: 4, Reasoning: 5}
	for want, got := range map[string]string{
		"t/turn_ended":           keys.Turn("t", envelope.TurnEnded),
		"t/tool_call/i":          keys.Item("t", "i", envelope.ToolCall),
		"t/tool_result/i#1":      keys.ResultOf(keys.Nth(keys.Item("t", "i", envelope.ToolCall), 1)),
		"t/response/r":           keys.Response("t", "r"),
		"t/total/1.2.3.4.5":      keys.Total("t", total),
		"t/context/1.4.9":        keys.Context("t", total, 9),
		"/gap/1.4/note":          keys.GapNote(keys.Gap(total)),
		"t/event/warning/fbyxcu": keys.Event("t", "warning", "Slow."),
		"unnamed-aodkat-2":       keys.Unnamed(envelope.UserMessage, "Go.", 2),
		"u/tool_call/%2F%23%25":  keys.InTurn(keys.Item("t/1", "/#%", envelope.ToolCall), "u"),
	} {
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestNoIDCanSpellAnothersKey(t *testing.T) {
	ids := []string{"", "a", "a/", "/a", "a%2F", "a#1", "a/tool_call/a", "tool_call", "a~"}
	seen := map[string]bool{}
	for _, turn := range ids {
		for _, item := range ids {
			var repeats keys.Counter
			for range 2 {
				key := repeats.Next(keys.Item(turn, item, envelope.ToolCall))
				if seen[key] {
					t.Errorf("turn %q and item %q have the key %q of another", turn, item, key)
				}
				seen[key] = true
			}
		}
	}
}

func TestTextIsComparedTheSameWithAndWithoutItsSecret(t *testing.T) {
	plain := "Use ghp_" + strings.Repeat("aB3", 12) + " now."
	stored := keys.Words(plain)
	if stored == plain || keys.Words(stored) != stored {
		t.Errorf("%q is compared as %q, and that as %q", plain, stored, keys.Words(stored))
	}
	for _, text := range []string{plain, stored, plain[:14]} {
		if got := keys.Opening(text); got != "Use " {
			t.Errorf("%q opens with %q", text, got)
		}
	}
}
