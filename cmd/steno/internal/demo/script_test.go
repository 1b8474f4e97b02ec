package demo

import (
	"strings"
	"time"

	"github.com/tidwall/gjson"

	st "github.com/steno/steno/stenotest"
)

const (
	title  = "Fix the release script's version order"
	errand = "Try latest.sh on unusual tags, such as release candidates. Change nothing, and report what is wrong."
)

var prompts = []string{
	"The release job picked v1.9.0 although v1.10.0 exists. Find out why, and fix it.",
	"Have a sub-agent look for other tags that would trip it up.",
	"Good catch. Fix that too, with a test.",
	"Sum it up for the pull request.",
}

type object = map[string]any

func say(text string) st.Step {
	return st.Say(code(text)).Deltas(len(text) / 6).Pace(35 * time.Millisecond)
}
func think(text string) st.Step {
	return st.Think(code(text)).Deltas(len(text) / 8).Pace(40 * time.Millisecond)
}

// code gives a raw string the backticks that it cannot hold.
func code(text string) string { return strings.ReplaceAll(text, "´", "`") }

func bill(input, cached, output, reasoning int64) st.Bill {
	return st.Bill{Input: input, Cached: cached, Output: output, Reasoning: reasoning}
}

// plan is the first turn's plan with so many steps done.
func plan(done int) st.Step {
	var steps []object
	for i, step := range []string{"Reproduce the wrong choice", "Compare versions as numbers", "Run the tests again"} {
		status := "pending"
		if i < done {
			status = "completed"
		} else if i == done {
			status = "in_progress"
		}
		steps = append(steps, object{"step": step, "status": status})
	}
	return st.Call("update_plan", object{"plan": steps})
}

// reply is the model's part. A turn's replies are indexed by the tool results so far.
func reply(r st.Request) st.Reply {
	step := len(r.Results)
	switch r.Prompt() {
	case prompts[0]:
		return fix[step]
	case prompts[1]:
		switch step {
		case 0:
			return st.Reply{
				say("I'll hand that to a sub-agent, and wait for what it finds."),
				st.Call("multi_agent_v1.spawn_agent", object{"message": errand}), bill(13920, 13184, 96, 32),
			}
		case 1:
			agent := gjson.Get(r.Results[0], "agent_id").Str
			return st.Reply{st.Call("multi_agent_v1.wait_agent", object{"targets": []string{agent}}), bill(14088, 13824, 41, 0)}
		}
	case errand:
		return probe[step]
	case prompts[2]:
		return fixAgain[step]
	case prompts[3]:
		return st.Reply{say(summary), bill(17310, 16512, 268, 0)}
	}
	return st.Reply{
		say("The sub-agent found one more fault: **a release candidate wins over its release**, so ´v2.0.0-rc.1´ would ship in place of ´v2.0.0´. Tags that are no versions are already left out."),
		bill(14530, 13952, 74, 0),
	}
}

var fix = map[int]st.Reply{
	0: {
		think("**Looking for the cause**\n\nChoosing 1.9 over 1.10 suggests that the tags are compared as text. I should read the script and see the failure before I change anything."),
		plan(0), st.Run("cat latest.sh"), bill(11204, 0, 212, 128),
	},
	2: {say("The script uses a plain ´sort´. I'll see whether the tests catch that."), st.Run("sh test.sh"), bill(11562, 11136, 58, 0)},
	3: {
		think("**Choosing a fix**\n\nAs text, \"1\" comes before \"9\", so v1.10.0 sorts first. ´sort -V´ would do, but it is not POSIX. Three numeric keys work everywhere, if the first one skips the v."),
		plan(1),
		st.Patch("*** Update File: latest.sh\n@@\n+# Compare each field as a number, so that 10 follows 9.\n grep '^v[0-9]' |\n-\tsort |\n+\tsort -t . -k 1.2,1n -k 2,2n -k 3,3n |\n \ttail -n 1"),
		bill(11840, 11520, 486, 320),
	},
	5: {plan(2), st.Run("sh test.sh"), bill(12471, 11776, 92, 0)},
	7: {plan(3), bill(12790, 12416, 61, 0)},
	8: {
		say("Fixed. ´latest.sh´ sorted the tags **as text**, which puts ´v1.10.0´ before ´v1.9.0´. It now compares each field as a number:\n\n´´´sh\nsort -t . -k 1.2,1n -k 2,2n -k 3,3n\n´´´\n\nAll five tests pass."),
		bill(12904, 12672, 104, 0),
	},
}

var probe = []st.Reply{
	{
		think("**Picking awkward tags**\n\nA suffix after the third number is the likeliest trouble, since a numeric key stops at the hyphen."),
		st.Run("printf '%s\\n' v2.0.0 v2.0.0-rc.1 | sh latest.sh"), bill(9862, 0, 174, 96),
	},
	{st.Run("printf '%s\\n' v1.4.0 vendor-sync latest | sh latest.sh"), bill(10105, 9728, 52, 0)},
	{
		say("One fault:\n\n- Given ´v2.0.0´ and ´v2.0.0-rc.1´, it picks **the release candidate**.\n- ´vendor-sync´ and ´latest´ are rightly ignored."),
		bill(10231, 9984, 68, 0),
	},
}

var fixAgain = []st.Reply{
	{
		think("**Leaving out candidates**\n\nThe job should never ship a candidate, so a stricter pattern is simpler than ordering the suffixes."),
		st.Patch("*** Update File: latest.sh\n@@\n-grep '^v[0-9]' |\n+grep -E '^v[0-9]+\\.[0-9]+\\.[0-9]+$' |\n" +
			"*** Update File: test.sh\n@@\n check \"other tags\" v0.3.0 nightly v0.3.0\n+check \"a release candidate\" v2.0.0 v2.0.0 v2.0.0-rc.1"),
		bill(15644, 14464, 371, 192),
	},
	{st.Run("sh test.sh"), bill(16190, 15616, 38, 0)},
	{say("Only full ´vX.Y.Z´ tags count now, and a sixth test holds it to that. All pass."), bill(16562, 16128, 43, 0)},
}

const summary = `## Pick the newest release by number

´latest.sh´ could choose the wrong tag in two ways:

1. It compared versions **as text**.
2. It let a **release candidate** win over its release.

| Tags | Before | After |
|---|---|---|
| ´v1.9.0´, ´v1.10.0´ | ´v1.9.0´ | ´v1.10.0´ |
| ´v2.0.0´, ´v2.0.0-rc.1´ | ´v2.0.0-rc.1´ | ´v2.0.0´ |
| ´v0.3.0´, ´nightly´ | ´v0.3.0´ | ´v0.3.0´ |

The pipeline is still plain POSIX:

´´´sh
grep -E '^v[0-9]+\.[0-9]+\.[0-9]+$' |
  sort -t . -k 1.2,1n -k 2,2n -k 3,3n |
  tail -n 1
´´´

´sh test.sh´ passes all six cases.`
