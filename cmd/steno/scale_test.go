//go:build unix

package main

import (
	"fmt"
	"io"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/steno/steno/envelope"
	"github.com/steno/steno/store/sqlite"
	"github.com/steno/steno/usage"
)

// madeUpThread returns 100 envelopes. Every fifth thread is a sub-agent.
func madeUpThread(n int) []envelope.Envelope {
	id := func(n int) string { return fmt.Sprintf("%08x-%d", uint32(n)*2654435761, n) }
	text := strings.Repeat("Some words. ", 15)
	all := []envelope.Envelope{{Kind: envelope.SessionStarted, Model: "gpt-5.5", Cwd: "/project"}}
	if n%5 == 4 {
		all[0].ParentThreadID = id(n - 1)
	}
	for turn := range 11 {
		bill := envelope.Envelope{Kind: envelope.TokenUsage, Model: "gpt-5.5"}
		bill.SetTokens(usage.Tokens{Input: 9000, Cached: 8000, Output: 200})
		for _, e := range []envelope.Envelope{
			{Kind: envelope.TurnStarted},
			{Kind: envelope.UserMessage, Text: text},
			{Kind: envelope.AssistantThinking, Text: text},
			{Kind: envelope.ToolCall, ToolCallID: "c", ToolName: "shell", ToolInputJSON: `{"command":"ls"}`},
			bill,
			{Kind: envelope.ToolResult, ToolCallID: "c", ToolResult: text},
			{Kind: envelope.AssistantText, Text: text},
			bill,
			{Kind: envelope.TurnEnded, EndReason: envelope.Completed},
		} {
			e.TurnID = fmt.Sprint("turn-", turn)
			all = append(all, e)
		}
	}
	for i := range all {
		e := &all[i]
		e.ThreadID, e.Seq, e.Key, e.Time = id(n), int64(i), fmt.Sprint(i), time.Unix(int64(1.7e9+n*100+i), 0)
	}
	return all
}

// BenchmarkReadingCommands times whole commands, with the opening of the store,
// at 100,000 envelopes and at a million.
func BenchmarkReadingCommands(b *testing.B) {
	where, threads := newStorePath(b), 0
	for _, size := range []int{1000, 10000} {
		s, err := sqlite.Open(b.Context(), where, nil)
		for err == nil && threads < size {
			var batch []envelope.Envelope
			for range 100 {
				batch, threads = append(batch, madeUpThread(threads)...), threads+1
			}
			err = s.Write(b.Context(), batch)
		}
		if err != nil || s.Close() != nil {
			b.Fatal("filling the store: ", err)
		}
		for _, args := range [][]string{{"list", "--limit=20"}, {"show", "--format=text", madeUpThread(500)[0].ThreadID[:8]}, {"usage"}} {
			b.Run(fmt.Sprintf("%s/threads=%d", args[0], size), func(b *testing.B) {
				before := cpuTime(b)
				for b.Loop() {
					if status := execute(b.Context(), append(args, "--store", where), nil, io.Discard, b.Output()); status != 0 {
						b.Fatal("status ", status)
					}
				}
				b.ReportMetric(float64(cpuTime(b)-before)/1e6/float64(b.N), "cpu-ms/op")
			})
		}
	}
}

// cpuTime is what this process has used. Unlike the clock, it holds on a busy machine.
func cpuTime(b *testing.B) time.Duration {
	b.Helper()
	var used syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &used); err != nil {
		b.Fatal(err)
	}
	return time.Duration(used.Utime.Nano() + used.Stime.Nano())
}
