package transcript_test

import (
	"fmt"

	"github.com/steno/steno/envelope"
	"github.com/steno/steno/transcript"
)

func Example() {
	var thread transcript.Thread
	for seq, e := range []envelope.Envelope{
		{Kind: envelope.SessionStarted, Model: "gpt-5"},
		{Kind: envelope.TurnStarted, TurnID: "t1"},
		{Kind: envelope.UserMessage, TurnID: "t1", Text: "What is here?"},
		{Kind: envelope.ToolCall, TurnID: "t1", ToolCallID: "c1", ToolName: "shell", ToolInputJSON: `{"command":"ls"}`},
		{Kind: envelope.TokenUsage, TurnID: "t1", Model: "gpt-5", InputTokens: 1200, OutputTokens: 30},
		{Kind: envelope.ToolResult, TurnID: "t1", ToolCallID: "c1", ToolResult: "go.mod"},
		{Kind: envelope.TurnEnded, TurnID: "t1", EndReason: envelope.Lost},
	} {
		e.Seq = int64(seq)
		thread.Add(e)
	}

	for _, turn := range thread.Turns() {
		for _, item := range turn.Items() {
			if item.Result != nil {
				fmt.Println(item.Envelope.ToolName, item.Envelope.ToolInputJSON, "gave", item.Result.ToolResult)
			} else {
				fmt.Println(item.Envelope.Kind, item.Envelope.Text)
			}
		}
	}
	fmt.Println("input tokens:", thread.Bill["gpt-5"].Input)
	for _, f := range thread.Verdict() {
		fmt.Printf("%s at seq %d: %s\n", f.Severity, f.Seq, f.Text)
	}
	// Output:
	// user_message What is here?
	// shell {"command":"ls"} gave go.mod
	// input tokens: 1200
	// missing at seq 6: the recording ended before the turn did
}
