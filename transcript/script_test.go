package transcript_test

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/steno/steno/envelope"
	"github.com/steno/steno/transcript"
)

// A step is an envelope that script has yet to number.
type step envelope.Envelope

func start(turn string) step { return step{Kind: envelope.TurnStarted, TurnID: turn} }

func end(turn string, reason envelope.EndReason) step {
	return step{Kind: envelope.TurnEnded, TurnID: turn, EndReason: reason}
}

func done(turn string) step   { return end(turn, envelope.Completed) }
func revert(turn string) step { return step{Kind: envelope.TurnReverted, TurnID: turn} }

func say(turn, id, text string) step {
	return step{Kind: envelope.AssistantText, TurnID: turn, ItemID: id, Text: text}
}

func call(turn, id, tool string) step {
	return step{Kind: envelope.ToolCall, TurnID: turn, ItemID: id, ToolCallID: id, ToolName: tool}
}

func result(turn, id, text string) step {
	return step{Kind: envelope.ToolResult, TurnID: turn, ItemID: id, ToolCallID: id, ToolResult: text}
}

func note(turn string, code envelope.Note, reason string) step {
	e := envelope.Envelope{Kind: envelope.SystemNote, TurnID: turn, Note: code, Text: string(code)}
	e.SetDetail(envelope.Detail{Reason: reason})
	return step(e)
}

func bill(turn, model string, input int64) step {
	return step{Kind: envelope.TokenUsage, TurnID: turn, Model: model, InputTokens: input}
}

func (s step) live() step          { s.Ephemeral = true; return s }
func (s step) partial() step       { s.Partial = true; return s }
func (s step) recovered() step     { s.Recovered = true; return s }
func (s step) key(key string) step { s.Key = key; return s }
func (s step) seq(seq int64) step  { s.Seq = seq; return s }
func (s step) at(sec int64) step   { s.Time = time.Unix(sec, 0); return s }

// script starts a session, and numbers and keys the steps that do not say.
func script(steps ...step) []envelope.Envelope {
	envs := []envelope.Envelope{{Kind: envelope.SessionStarted, ThreadID: "th", Key: "session"}}
	var seq int64
	for i, s := range steps {
		s.ThreadID = cmp.Or(s.ThreadID, "th")
		if !s.Ephemeral {
			seq = cmp.Or(s.Seq, seq+1)
			s.Seq, s.Key = seq, cmp.Or(s.Key, fmt.Sprint("k", i))
		}
		envs = append(envs, envelope.Envelope(s))
	}
	return envs
}

func fold(envs []envelope.Envelope) *transcript.Thread {
	var thread transcript.Thread
	for _, e := range envs {
		thread.Add(e)
	}
	return &thread
}

// sketch draws the turns as id(item call=result), with ~ after what is ephemeral.
func sketch(thread *transcript.Thread) string {
	tilde := map[bool]string{true: "~"}
	var turns []string
	for _, turn := range thread.Turns() {
		var items []string
		for _, item := range turn.Items() {
			s := item.Envelope.Text + item.Envelope.ToolName + tilde[item.Envelope.Ephemeral]
			if r := item.Result; r != nil {
				s += "=" + r.ToolResult + tilde[r.Ephemeral]
			}
			items = append(items, s)
		}
		turns = append(turns, turn.ID+"("+strings.Join(items, " ")+")")
	}
	return strings.Join(turns, " ")
}
