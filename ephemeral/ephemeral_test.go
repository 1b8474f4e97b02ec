package ephemeral_test

import (
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/steno/steno/ephemeral"
	"github.com/steno/steno/internal/testkit/property"
)

func Example() {
	items := ephemeral.Accumulator[string]{Limit: 12}
	items.Append("msg", "Hello, ")
	fmt.Printf("%+v\n", items.Append("msg", "world and all"))
	fmt.Printf("%+v\n", items.Replace("msg", "Bye"))
	last, _ := items.Complete("msg")
	fmt.Println(last.Text, items.Len())
	// Output:
	// {Text:Hello, world Truncated:true}
	// {Text:Bye Truncated:false}
	// Bye 0
}

func TestSnapshotsAreLastingPrefixesWithinTheLimit(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		limit := rapid.IntRange(1, 400).Draw(t, "limit")
		a := ephemeral.Accumulator[int]{Limit: limit}
		whole := map[int]string{}
		var snapshots []ephemeral.Snapshot
		var wholes []string
		for range rapid.IntRange(1, 60).Draw(t, "steps") {
			item, text := rapid.IntRange(0, 2).Draw(t, "item"), rapid.String().Draw(t, "text")
			var s ephemeral.Snapshot
			switch rapid.IntRange(0, 9).Draw(t, "op") {
			case 0:
				whole[item], s = text, a.Replace(item, text)
			case 1:
				s, _ = a.Complete(item)
				snapshots, wholes = append(snapshots, s), append(wholes, whole[item])
				delete(whole, item)
				continue
			default:
				whole[item], s = whole[item]+text, a.Append(item, text)
			}
			snapshots, wholes = append(snapshots, s), append(wholes, whole[item])
		}
		for i, s := range snapshots {
			least := min(len(wholes[i]), limit-utf8.UTFMax+1)
			if !strings.HasPrefix(wholes[i], s.Text) || !utf8.ValidString(s.Text) || len(s.Text) > limit ||
				len(s.Text) < least || s.Truncated != (s.Text != wholes[i]) {
				t.Fatalf("%+v is no snapshot of %q", s, wholes[i])
			}
		}
		if a.Len() != len(whole) {
			t.Fatalf("%d items are open, want %d", a.Len(), len(whole))
		}
	})
}
