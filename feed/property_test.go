package feed_test

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/steno/steno/envelope"
	"github.com/steno/steno/feed"
	"github.com/steno/steno/internal/testkit/property"
	"github.com/steno/steno/store"
	"github.com/steno/steno/transcript"
	"github.com/steno/steno/usage"
)

// drawSession draws turns of streamed answers and commands, some of which outlive
// their turns. At least one turn is reverted, and a title comes last.
func drawSession(t *rapid.T, id string) (script []envelope.Envelope) {
	var seq int64
	add := func(e envelope.Envelope) {
		if e.ThreadID = id; !e.Ephemeral {
			e.Seq, e.Key = seq, fmt.Sprint("key", seq)
			seq++
		}
		if e.Kind == envelope.TokenUsage {
			e.SetTokens(usage.Tokens{Input: 7})
		}
		script = append(script, e)
	}
	add(envelope.Envelope{Kind: envelope.SessionStarted})
	var running []envelope.Envelope
	turns := rapid.IntRange(1, 3).Draw(t, "turns")
	reverted := rapid.IntRange(0, turns-1).Draw(t, "reverted")
	for n := range turns {
		turn := fmt.Sprint("turn", n)
		add(envelope.Envelope{Kind: envelope.TurnStarted, TurnID: turn})
		for item := range rapid.IntRange(1, 3).Draw(t, "items") {
			e := envelope.Envelope{Kind: envelope.AssistantText, TurnID: turn, ItemID: fmt.Sprint(item)}
			if rapid.Bool().Draw(t, "command") {
				e.Kind, e.ToolCallID, e.ToolName, e.ToolInputJSON = envelope.ToolCall, e.ItemID, "shell", "{}"
				add(e)
				e.Kind, e.ToolInputJSON = envelope.ToolResult, ""
			}
			running = append(running, e)
			for range rapid.IntRange(1, 3).Draw(t, "snapshots") {
				e := &running[rapid.IntRange(0, len(running)-1).Draw(t, "which")]
				e.Text += "more "
				snapshot := *e
				snapshot.Ephemeral = true
				add(snapshot)
			}
			if rapid.Bool().Draw(t, "ends") {
				add(running[0])
				running = running[1:]
			}
		}
		add(envelope.Envelope{Kind: envelope.TokenUsage, TurnID: turn, Model: "m"})
		add(envelope.Envelope{Kind: envelope.TurnEnded, TurnID: turn, EndReason: envelope.Completed})
		running = slices.DeleteFunc(running, func(e envelope.Envelope) bool { return e.Kind != envelope.ToolResult })
		if n == reverted {
			add(envelope.Envelope{Kind: envelope.TurnReverted, TurnID: turn})
			running = slices.DeleteFunc(running, func(e envelope.Envelope) bool { return e.TurnID == turn })
		}
	}
	for _, e := range running {
		add(e)
	}
	add(envelope.Envelope{Kind: envelope.SessionTitle, Text: "the end"})
	return script
}

// picture is all that a fold shows.
func picture(thread *transcript.Thread) string {
	var b strings.Builder
	fmt.Fprintln(&b, thread.Title, thread.Bill, len(thread.Reverted()), thread.Verdict())
	for _, turn := range thread.Turns() {
		fmt.Fprintln(&b, turn.ID, turn.End)
		for _, item := range turn.Items() {
			fmt.Fprintln(&b, item.Envelope, item.Result)
		}
	}
	return b.String()
}

func TestAClientThatDropsAnywhereEndsWithTheFoldOfTheHistory(t *testing.T) {
	t.Parallel()
	var relay lateRelay
	watch := make(chan store.Thread)
	r := newRig(t, feed.Options{}, func(s store.Store) store.Store { return toldWatch{s, watch} }, relay.wrap)
	other := r.open()
	var sessions, ephemerals, rejoins int
	property.Check(t, func(t *rapid.T) {
		sessions++
		ctx, cancel := context.WithTimeout(context.Background(), 2*time.Minute)
		defer cancel()
		id := fmt.Sprint("thread", sessions)
		script := drawSession(t, id)

		var (
			got           transcript.Thread
			canonical     []envelope.Envelope
			stored        int64
			next          func() (envelope.Envelope, error, bool)
			leave         = func() {}
			late          []store.Snapshot
			endsItem      = map[[2]string]bool{}
			endsTurn      = map[string]envelope.Kind{}
			teed, relayed = rapid.Bool().Draw(t, "teed"), rapid.Bool().Draw(t, "relayed")
		)
		defer func() { leave() }()
		tell := func() { watch <- store.Thread{ID: id, NextSeq: stored} }
		readTo := func(end int64) {
			tell()
			for int64(len(canonical)) < end {
				if next == nil {
					next, leave = iter.Pull2(r.client.Follow(ctx, id, int64(len(canonical))))
					rejoins++
				}
				e, err, _ := next()
				check(t, err)
				item, turn := [2]string{e.TurnID, e.ItemID}, endsTurn[e.TurnID]
				switch got.Add(e); {
				case !e.Ephemeral:
					canonical = append(canonical, e)
					endsItem[item] = e.Kind != envelope.ToolCall
					if e.Kind == envelope.TurnEnded || e.Kind == envelope.TurnReverted {
						endsTurn[e.TurnID] = e.Kind
					}
				case endsItem[item], turn == envelope.TurnReverted, turn != "" && e.Kind != envelope.ToolResult:
					t.Fatalf("a snapshot of %v comes after its end, at seq %d", item, len(canonical))
				default:
					ephemerals++
				}
			}
		}

		for rest := script; len(rest) > 0; {
			batch := rest[:min(len(rest), rapid.IntRange(1, 6).Draw(t, "batch"))]
			rest = rest[len(batch):]
			for _, e := range batch {
				if !e.Ephemeral {
					stored++
				} else if relayed {
					late = append(late, store.Snapshot{Envelope: e, NextSeq: stored})
				}
			}
			here := teed && rapid.IntRange(0, 5).Draw(t, "writer") > 0
			if here {
				check(t, r.db.Write(ctx, batch))
			} else {
				check(t, other.Write(ctx, batch))
			}
			// The tee may come before or after the watch, and the relay at any time.
			steps := []string{"tee", "watch", "relay", rapid.SampledFrom([]string{"read", "read", "read", "leave", "cut", "wait"}).Draw(t, "client")}
			for _, step := range rapid.Permutation(steps).Draw(t, "order") {
				switch step {
				case "tee":
					if here {
						check(t, r.handler.Write(ctx, batch))
					}
				case "watch":
					if rapid.Bool().Draw(t, "heard") { // or merged with the next change
						tell()
					}
				case "relay":
					for range rapid.IntRange(0, len(late)).Draw(t, "arrive") {
						relay.relay(late[0].Envelope, late[0].NextSeq)
						late = late[1:]
					}
				case "read":
					readTo(stored - rapid.Int64Range(0, 2).Draw(t, "behind"))
				case "leave":
					leave()
					next = nil
				case "cut":
					r.tap.cut()
				}
			}
		}
		readTo(stored)

		history := collect(t, r.client.History(ctx, id, 0))
		same(t, collect(t, r.db.History(ctx, id, 0)), history)
		same(t, history, canonical)
		var want transcript.Thread
		for _, e := range history {
			want.Add(e)
		}
		same(t, 1, len(want.Reverted()))
		same(t, picture(&want), picture(&got))
	})
	if ephemerals == 0 || rejoins == 0 {
		t.Errorf("the clients had %d ephemerals and joined %d times", ephemerals, rejoins)
	}
}
