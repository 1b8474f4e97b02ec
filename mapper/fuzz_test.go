package mapper_test

import (
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/steno/steno/envelope"
	"github.com/steno/steno/internal/testkit/corpus"
	"github.com/steno/steno/mapper"
)

var ids = regexp.MustCompile(`"(threadId|turnId|itemId|turn":\{"id|thread":\{"id|item":\{"type":"\w+","id)":"[^"]*"`)

// samples returns the corpus's shortest message of each method and item type, with
// the thread TH, the turn TU and the item IT.
func samples(f *testing.F) []string {
	shortest := map[string]string{}
	for _, recording := range corpus.All(f) {
		if !strings.HasPrefix(recording.Name, "0.177.3/") || strings.HasSuffix(recording.StreamPath, ".gz") {
			continue
		}
		for line := range strings.Lines(string(recording.Stream(f))) {
			sort := gjson.Get(line, "method").Str
			if sort == "item/started" || sort == "item/completed" {
				sort += gjson.Get(line, "params.item.type").Str
			}
			if old, ok := shortest[sort]; sort != "" && (!ok || len(line) < len(old)) {
				shortest[sort] = line
			}
		}
	}
	lines := []string{
		`>{"id":1,"method":"initialize"}`,
		`>{"id":2,"method":"thread/resume"}` + "\n" + `{"id":2,"result":{"thread":{"id":"TH","status":{"type":"active"},"turns":[{"id":"TU"}]}}}`,
		`>{"id":3,"method":"thread/rollback","params":{"threadId":"TH","numTurns":1}}` + "\n" + `{"id":3,"result":{}}`,
		`>{"id":4,"method":"thread/revert","params":{"threadId":"TH","beforeTurnId":"TU"}}` + "\n" + `{"id":4,"result":{}}`,
		`>{"id":0,"result":{"decision":"decline"}}`,
	}
	for _, line := range shortest {
		lines = append(lines, ids.ReplaceAllStringFunc(strings.TrimSpace(line), func(member string) string {
			name := ids.FindStringSubmatch(member)[1]
			return `"` + name + `":"` + strings.ToUpper(name[:2]) + `"`
		}))
	}
	slices.Sort(lines)
	return lines
}

// Each step of script is two bytes: a sample, or else the free line, and the ids
// that it has. In any order, the envelopes must keep to the contract.
func FuzzMapper(f *testing.F) {
	lines := samples(f)
	random := rand.New(rand.NewPCG(1, 2))
	for _, line := range lines {
		script := []byte{255, 0}
		for range 60 {
			script = append(script, byte(random.IntN(len(lines)+1)), byte(random.IntN(64)))
		}
		f.Add(script, line)
	}
	f.Fuzz(func(t *testing.T, script []byte, free string) {
		var traffic []string
		for step := range slices.Chunk(script[:min(len(script), 128)&^1], 2) {
			line, n := free, step[1]
			if int(step[0]) < len(lines) {
				line = lines[step[0]]
			}
			for i, id := range []string{`"TH"`, `"TU"`, `"IT"`} {
				line = strings.ReplaceAll(line, id, `"`+"aaabtuvwijkl"[4*i+int(n>>(2*i)&3):][:1]+`"`)
			}
			traffic = append(traffic, strings.Split(line, "\n")...)
		}
		m := mapper.New(nil)
		all := append(play(m, traffic), m.End()...)
		if fault := audit(all); fault != "" {
			var briefs []string
			for _, e := range all {
				briefs = append(briefs, e.ThreadID+" "+e.Key+": "+brief(e))
			}
			t.Fatalf("%s\n%s\n%s", fault, strings.Join(traffic, "\n"), strings.Join(briefs, "\n"))
		}
	})
}

// audit returns the first rule that the envelopes break. A key that came twice
// would cost a fact, since the recorder drops the second; only an item of an earlier
// turn may be left to it like that, as a repeat.
func audit(all []envelope.Envelope) (fault string) {
	provisional, open := map[[2]string]bool{}, map[[3]string]int{}
	steps := map[envelope.Kind]int{envelope.TurnStarted: 1, envelope.ToolCall: 1, envelope.TurnEnded: -1, envelope.ToolResult: -1}
	latest := map[string]string{}
	for _, e := range all {
		if e.Kind == envelope.TurnStarted {
			latest[e.ThreadID] = e.TurnID
		}
		if _, err := e.MarshalJSON(); err != nil || e.ThreadID == "" || e.Ephemeral != (e.Key == "") {
			return "a malformed " + brief(e)
		}
		if e.Ephemeral {
			continue
		}
		key, pair := [2]string{e.ThreadID, e.Key}, [3]string{e.ThreadID, e.TurnID, e.ToolCallID}
		if supersedable, seen := provisional[key]; !seen {
			open[pair] += steps[e.Kind]
		} else if repeat := e.ItemID != "" && e.TurnID != latest[e.ThreadID]; !repeat && (!supersedable || !e.Recovered) {
			return "a second " + e.Key
		}
		if provisional[key] = e.Provisional(); open[pair] < 0 {
			return "nothing is open for " + e.Key
		}
	}
	for pair, n := range open {
		if n != 0 {
			return strings.Join(pair[:], " ") + " stays open"
		}
	}
	return ""
}
