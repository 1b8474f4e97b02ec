package main

import (
	"context"
	"encoding/json"
	"math"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/steno/steno/internal/testkit/corpus"
	"github.com/steno/steno/report"
)

// stock makes $STENO_STORE a new store of recordings, and returns the truth of their threads.
func stock(t *testing.T, names ...string) (threads []corpus.Thread) {
	t.Helper()
	t.Setenv("STENO_STORE", newStorePath(t))
	for _, name := range names {
		r := corpus.Get(t, "0.177.3/"+name)
		succeed(t, replayArgs(r, "--store", "default")...)
		threads = append(threads, r.Truth(t).Threads...)
	}
	return threads
}

func input(threads ...corpus.Thread) (sum int64) {
	for _, th := range threads {
		for _, bill := range th.Usage {
			sum += bill.Input
		}
	}
	return sum
}

func TestSubagentsGoWithTheirParentAndForksDoNot(t *testing.T) {
	threads := stock(t, "subagent", "fork")
	parent, sub, forked, fork := threads[0], threads[1], threads[2], threads[3]
	for _, limit := range []string{"0", "3", "2"} {
		trees := succeedJSON[listing](t, "list", "--limit", limit).Threads
		if want := map[string]int{"0": 3, "3": 3, "2": 2}[limit]; len(trees) != want {
			t.Errorf("--limit %s: %d trees", limit, len(trees))
		}
		for _, tree := range trees {
			if (tree.ID == parent.ID) != (len(tree.Subagents) == 1) || tree.ID == sub.ID {
				t.Errorf("--limit %s: %+v", limit, tree)
			}
		}
	}
	for args, want := range map[string]int64{
		"": input(threads...), "--by day": input(threads...), "--no-subagents": input(parent, forked, fork),
		parent.ID: input(parent, sub), parent.ID + " --no-subagents": input(parent), forked.ID + " --by thread": input(forked),
	} {
		u := succeedJSON[report.Usage](t, strings.Fields("usage "+args)...)
		var rows int64
		for _, row := range u.Rows {
			rows += row.Tokens.Input
		}
		if u.Total.Tokens.Input != want || rows != want {
			t.Errorf("usage %s: input %d, in rows %d, want %d", args, u.Total.Tokens.Input, rows, want)
		}
	}

	t.Setenv("COLUMNS", "80")
	for line := range strings.Lines(succeed(t, "list") + succeed(t, "usage", "--by=thread")) {
		if utf8.RuneCountInString(line) > 81 {
			t.Errorf("too wide: %s", line)
		}
	}
	if got := succeed(t, "__complete", "show", sub.ID[:30]); !strings.HasPrefix(got, sub.ID) {
		t.Errorf("completed %q", got)
	}

	if _, _, stderr := invoke(t, "", "rm", parent.ID); !strings.Contains(stderr, "kept its sub-agent "+sub.ID) {
		t.Errorf("rm said %q", stderr)
	}
	succeed(t, "rm", "--subagents", forked.ID)
	succeed(t, "import", "--restore", parent.ID, corpus.Get(t, "0.177.3/subagent").RolloutPath)
	succeed(t, "rm", "--subagents", parent.ID)
	if trees := succeedJSON[listing](t, "list").Threads; len(trees) != 1 || trees[0].ID != fork.ID {
		t.Errorf("left %+v", trees)
	}
}

func TestUsageCallsNothingFree(t *testing.T) {
	stock(t, "model-switch", "usage-missing")
	// An entry without a price for output takes the place of the built-in one too.
	const file = `{"gpt-5.5": {"input_cost_per_token": 1e-6, "output_cost_per_token": 0}, "gpt-5.6-sol": {"input_cost_per_token": 1}}`
	_, table, _ := invoke(t, file, "usage", "--prices", "-")
	for _, want := range []string{"  unpriced\n", "+ unpriced\n", "unreported usage: 3,", "API list prices", "genai-prices"} {
		if !strings.Contains(table, want) {
			t.Errorf("%s lacks %q", table, want)
		}
	}
	_, out, _ := invoke(t, file, "usage", "--prices", "-", "--json")
	var u report.Usage
	if err := json.Unmarshal([]byte(out), &u); err != nil || u.Total.Cost != nil || len(u.Rows) != 3 {
		t.Fatalf("%v: %s", err, out)
	}
	if own := u.Rows[0]; math.Abs(*own.Cost*1e6-float64(own.Tokens.Input)) > 1e-3 || u.Rows[1].Cost != nil || u.Rows[2].Cost == nil {
		t.Errorf("got %s", out)
	}
}

func TestReadingCommands(t *testing.T) {
	threads := stock(t, "killed", "usage-missing", "rollback")
	lost, unbilled, reverted := threads[0].ID, threads[1].ID, threads[2].ID
	for args, want := range map[string]struct {
		status int
		says   string
	}{
		"verify":                          {1, "2 complete, 1 not"},
		"verify --json " + lost:           {1, `"lost_turn"`},
		"verify " + unbilled:              {0, "warning at seq"},
		"usage " + lost:                   {1, "damaged or missing in 1 thread"},
		"show --format=markdown " + lost:  {0, "- missing: the recording ended"},
		"show --format=text " + reverted:  {0, "reverted turns took"},
		"show 0":                          {1, "several threads match"},
		"show x":                          {1, "steno list shows"},
		"rm":                              {2, "one THREAD"},
		"list --since 2999-01-01":         {0, "no thread matches"},
		"list --since 2001-01-01":         {0, lost},
		"list --since soon":               {2, "36h or 7d"},
		"list --limit=-1":                 {2, "negative"},
		"list --store redis://:secret@a/": {1, "not redis://\n"},
		"usage --by year":                 {2, "model, thread, day"},
		"usage --prices -":                {1, "stdin: is empty"},
	} {
		if status, stdout, stderr := invoke(t, "", strings.Fields(args)...); status != want.status || !strings.Contains(stdout+stderr, want.says) {
			t.Errorf("%s: status %d, want %+v:\n%s%s", args, status, want, stdout, stderr)
		}
	}
}

func TestShowFollowsWhatIsStoredLater(t *testing.T) {
	later := corpus.Get(t, "0.177.3/resume")
	answer := later.Truth(t).Threads[0].Assistant[1][:30]
	for _, format := range []string{"jsonl", "text", "markdown"} {
		id := stock(t, "resume-first")[0].ID
		ctx, stop := context.WithTimeout(t.Context(), time.Minute)
		var out, stderr strings.Builder
		status := execute(ctx, []string{"show", "--follow", "--format", format, id}, nil, writerFunc(func(p []byte) (int, error) {
			if out.Len() == 0 {
				succeed(t, replayArgs(later, "--store=default")...)
			}
			if out.Write(p); strings.Contains(out.String(), answer) {
				stop()
			}
			return len(p), nil
		}), &stderr)
		stop()
		if status != exitInterrupted || stderr.Len() > 0 || strings.Count(out.String(), answer) != 1 {
			t.Errorf("%s: status %d, stderr %q:\n%s", format, status, &stderr, &out)
		}
	}
}

func TestParseMoment(t *testing.T) {
	now := time.Date(2026, 3, 20, 12, 0, 0, 0, time.FixedZone("", 3600))
	for value, want := range map[string]string{
		"36h": "03-19 00:00", "7d": "03-13 12:00", "1.5d": "03-19 00:00", "2w": "03-06 12:00",
		"2026-01-31": "01-31 00:00", "2026-01-31 08:30": "01-31 08:30", "2026-01-31T08:30:00Z": "01-31 09:30",
		"": "", "7": "", "-1h": "", "-1d": "", "NaNd": "", "9999999d": "", "01/02/2026": "",
	} {
		at, err := parseMoment(value, now)
		if got := at.In(now.Location()).Format("01-02 15:04"); (err != nil) != (want == "") || err == nil && got != want {
			t.Errorf("%q: got %s, %v; want %q", value, got, err, want)
		}
	}
}
