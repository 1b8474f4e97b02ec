package stenotest

import (
	"encoding/json"
	"fmt"
	"strings"
)

// A Reply is the model's answer to one request: steps that are played in
// order. It can be played any number of times.
type Reply []Step

// A Step is one part of a [Reply].
type Step interface {
	play(*stream)
}

type stepFunc func(*stream)

func (f stepFunc) play(s *stream) { f(s) }

// A Bill is a count of tokens. As a step, it adds to what its reply reports
// on completion. A reply without one reports no usage.
type Bill struct {
	Input      int64 // includes Cached and CacheWrite
	Cached     int64
	CacheWrite int64
	Output     int64 // includes Reasoning
	Reasoning  int64
}

func (b Bill) play(s *stream) {
	if s.bill != nil {
		b = b.plus(*s.bill)
	}
	s.bill = &b
}

func (b Bill) plus(c Bill) Bill {
	return Bill{
		Input:      b.Input + c.Input,
		Cached:     b.Cached + c.Cached,
		CacheWrite: b.CacheWrite + c.CacheWrite,
		Output:     b.Output + c.Output,
		Reasoning:  b.Reasoning + c.Reasoning,
	}
}

// Run asks Codex to run a shell command in the thread's folder.
func Run(command string) Step {
	return Call("exec_command", object{"cmd": command})
}

// Patch asks Codex to edit files. The patch is in Codex's apply_patch format,
// without its first and last line:
//
//	Patch("*** Add File: hello.txt\n+Hello.")
func Patch(patch string) Step {
	return toolCall("custom_tool_call", "apply_patch", "input",
		"*** Begin Patch\n"+strings.TrimSuffix(patch, "\n")+"\n*** End Patch\n")
}

// Call calls any function tool, such as "update_plan" or one of the client's
// dynamic tools. A namespace goes before the name, as in
// "multi_agent_v1.spawn_agent". Call panics if [json.Marshal] rejects the
// arguments.
func Call(tool string, arguments any) Step {
	data, err := json.Marshal(arguments)
	if err != nil {
		panic(fmt.Sprintf("stenotest: arguments of %s: %v", tool, err))
	}
	return toolCall("function_call", tool, "arguments", string(data))
}

func toolCall(kind, tool, payloadKey, payload string) Step {
	return stepFunc(func(s *stream) {
		item := object{"type": kind, "id": newID("fc"), "call_id": newID("call"), "name": tool, payloadKey: ""}
		if namespace, name, ok := strings.Cut(tool, "."); ok {
			item["namespace"] = namespace
			item["name"] = name
		}
		s.itemAdded(item)
		item[payloadKey] = payload
		s.itemDone(item)
	})
}

// Fail ends the reply with an error, and bills nothing. Before any output it
// is an HTTP error with that status; after some, it is a failure event in the
// stream, which has no status.
func Fail(status int, message string) Step {
	return stepFunc(func(s *stream) { s.fail(status, message) })
}

// Cut ends the stream without completing the reply, as a lost connection
// does, and bills nothing.
func Cut() Step {
	return stepFunc(func(s *stream) {
		s.open()
		s.ended = true
	})
}
