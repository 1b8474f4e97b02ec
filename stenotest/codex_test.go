package stenotest_test

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/tidwall/gjson"

	"github.com/steno/steno/internal/testkit/testenv"
	"github.com/steno/steno/stenotest"
)

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func contains(t *testing.T, what, got, want string) {
	t.Helper()
	if !strings.Contains(got, want) {
		t.Errorf("%s = %q, want it to contain %q", what, got, want)
	}
}

func TestCodexPlaysEveryKindOfOutput(t *testing.T) {
	testenv.EachCodex(t, func(t *testing.T, _, bin string) {
		model := stenotest.Script(
			stenotest.Reply{
				stenotest.Think("Look first.").Deltas(2),
				stenotest.Run("echo $((6 * 7))"),
				stenotest.Bill{Input: 1000, Cached: 400, CacheWrite: 100, Output: 50, Reasoning: 20},
			},
			stenotest.Reply{stenotest.Patch("*** Add File: answer.txt\n+42")},
			stenotest.Reply{stenotest.Call("update_plan", object{"plan": []object{{"step": "Answer", "status": "completed"}}})},
			stenotest.Reply{stenotest.Say("Voilà 🎉🎉").Deltas(4), stenotest.Bill{Input: 7, Output: 3}},
		)
		codex := stenotest.NewCodex(t, bin, model)
		c := start(t, codex, object{})
		c.begin("What is the answer?")
		c.finish("completed")

		equal(t, "items", c.values("item/completed", "item.type"),
			[]string{"userMessage", "reasoning", "commandExecution", "fileChange", "agentMessage"})
		equal(t, "reasoning", c.values("item/reasoning/summaryTextDelta", "delta"), []string{"Look ", "first."})
		equal(t, "summary", c.values("item/completed", "item.summary.0"), []string{"Look first."})
		equal(t, "plan", c.values("turn/plan/updated", "plan.0.step"), []string{"Answer"})
		equal(t, "deltas", c.values("item/agentMessage/delta", "delta"), []string{"Vo", "il", "à ", "🎉🎉"})
		equal(t, "answer", c.values("item/completed", "item.text"), []string{"Voilà 🎉🎉"})
		file, err := os.ReadFile(filepath.Join(codex.Workspace, "answer.txt"))
		must(t, err)
		equal(t, "patched file", string(file), "42\n")

		totals := c.values("thread/tokenUsage/updated", "tokenUsage.total")
		total := gjson.Parse(totals[len(totals)-1])
		want := stenotest.Bill{Input: 1007, Cached: 400, CacheWrite: 100, Output: 53, Reasoning: 20}
		equal(t, "the model's bill", model.Billed(), map[string]stenotest.Bill{"gpt-5.5": want})
		equal(t, "Codex's bill", stenotest.Bill{
			Input:      total.Get("inputTokens").Int(),
			Cached:     total.Get("cachedInputTokens").Int(),
			CacheWrite: total.Get("cacheWriteInputTokens").Int(),
			Output:     total.Get("outputTokens").Int(),
			Reasoning:  total.Get("reasoningOutputTokens").Int(),
		}, want)

		last := model.Requests()[3]
		equal(t, "thread", last.ThreadID, c.thread)
		equal(t, "prompt", last.Prompt(), "What is the answer?")
		equal(t, "results", len(last.Results), 3)
		contains(t, "the command's result", last.Results[0], "\n42\n")
	})
}

func TestHoldEndsOnReleaseOrInterrupt(t *testing.T) {
	testenv.EachCodex(t, func(t *testing.T, _, bin string) {
		released, interrupted := stenotest.NewHold(), stenotest.NewHold()
		model := stenotest.Script(
			stenotest.Reply{stenotest.Say("ab").Deltas(2).After(1, released), stenotest.Bill{Input: 1}},
			stenotest.Reply{stenotest.Bill{Input: 10}, stenotest.Say("cd").Deltas(2).After(1, interrupted)},
		)
		c := start(t, stenotest.NewCodex(t, bin, model), object{})

		c.begin("One.")
		c.await("item/agentMessage/delta")
		<-released.Reached()
		released.Release()
		c.finish("completed")

		c.begin("Two.")
		turn := c.await("item/agentMessage/delta").Get("params.turnId").Str
		c.request("turn/interrupt", object{"threadId": c.thread, "turnId": turn})
		c.finish("interrupted")

		equal(t, "deltas", c.values("item/agentMessage/delta", "delta"), []string{"a", "b", "c"})
		equal(t, "bill", model.Billed(), map[string]stenotest.Bill{"gpt-5.5": {Input: 1}})
	})
}

func TestFailuresFailTheTurnWithoutRetry(t *testing.T) {
	failures := []struct {
		step stenotest.Step
		want string
	}{
		{stenotest.Fail(http.StatusBadRequest, "not like that"), "not like that"},
		{stenotest.Fail(http.StatusBadGateway, "no upstream"), "502"},
		{stenotest.Say("ab").Deltas(2).After(1, stenotest.Fail(0, "lost the thread")), "lost the thread"},
		{stenotest.Say("ab").Deltas(2).After(1, stenotest.Cut()), "stream closed before response.completed"},
	}
	testenv.EachCodex(t, func(t *testing.T, _, bin string) {
		var replies []stenotest.Reply
		for _, f := range failures {
			replies = append(replies, stenotest.Reply{stenotest.Bill{Input: 1}, f.step})
		}
		model := stenotest.Script(replies...)
		c := start(t, stenotest.NewCodex(t, bin, model), object{})
		for _, f := range failures {
			c.begin("Try.")
			contains(t, "error", c.finish("failed").Get("error.message").Str, f.want)
		}
		c.begin("Once more.")
		contains(t, "error", c.finish("failed").Get("error.message").Str, "the script has no reply for request 5")
		equal(t, "bill", model.Billed(), map[string]stenotest.Bill{})
	})
}

func TestConfigReplacesDefaults(t *testing.T) {
	testenv.EachCodex(t, func(t *testing.T, _, bin string) {
		model := stenotest.Script(
			stenotest.Reply{stenotest.Cut()},
			stenotest.Reply{stenotest.Say("Back.")},
		)
		c := start(t, stenotest.NewCodex(t, bin, model,
			`model="other"`,
			`model_providers.stenotest.stream_max_retries = 1`,
			"[model_providers.unused]\nname = \"unused\"",
		), object{})
		c.begin("Try.")
		c.finish("completed")
		equal(t, "model", model.Requests()[1].Model, "other")
	})
}

func TestApprovalAndDynamicTool(t *testing.T) {
	testenv.EachCodex(t, func(t *testing.T, _, bin string) {
		model := stenotest.Script(
			stenotest.Reply{stenotest.Run("touch approved")},
			stenotest.Reply{stenotest.Call("ticket", object{"id": 7})},
			stenotest.Reply{stenotest.Say("Done.")},
		)
		codex := stenotest.NewCodex(t, bin, model)
		c := start(t, codex, object{
			"approvalPolicy": "untrusted",
			"dynamicTools": []object{{
				"type": "function", "name": "ticket", "description": "Looks one up.", "inputSchema": object{"type": "object"},
			}},
		})
		c.begin("Go.")
		approval := c.await("item/commandExecution/requestApproval")
		c.send(object{"id": approval.Get("id").Value(), "result": object{"decision": "accept"}})
		call := c.await("item/tool/call")
		equal(t, "arguments", call.Get("params.arguments").Raw, `{"id":7}`)
		c.send(object{"id": call.Get("id").Value(), "result": object{
			"success": true, "contentItems": []object{{"type": "inputText", "text": "It is open."}},
		}})
		c.finish("completed")

		_, err := os.Stat(filepath.Join(codex.Workspace, "approved"))
		must(t, err)
		equal(t, "the tool's result", model.Requests()[2].Results[1], "It is open.")
	})
}

func TestRespondServesSubAgent(t *testing.T) {
	testenv.EachCodex(t, func(t *testing.T, _, bin string) {
		model := stenotest.Respond(func(r stenotest.Request) stenotest.Reply {
			switch {
			case r.Prompt() == "Count the files.":
				return stenotest.Reply{stenotest.Say("There are none.")}
			case r.Prompt() == "Delegate." && len(r.Results) == 0:
				return stenotest.Reply{stenotest.Call("multi_agent_v1.spawn_agent", object{"message": "Count the files."})}
			case len(r.Results) == 1:
				agent := gjson.Get(r.Results[0], "agent_id").Str
				return stenotest.Reply{stenotest.Call("multi_agent_v1.wait_agent", object{"targets": []string{agent}})}
			default:
				return stenotest.Reply{stenotest.Say("Delegated.")}
			}
		})
		c := start(t, stenotest.NewCodex(t, bin, model), object{})
		c.begin("Delegate.")
		c.finish("completed")

		requests := model.Requests()
		last := requests[len(requests)-1]
		equal(t, "thread", last.ThreadID, c.thread)
		contains(t, "the parent's last request", string(last.Body), "There are none.")
	})
}
