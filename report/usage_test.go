package report_test

import (
	"context"
	"fmt"
	"maps"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/steno/steno"
	"github.com/steno/steno/envelope"
	"github.com/steno/steno/internal/testkit/property"
	"github.com/steno/steno/report"
	"github.com/steno/steno/store"
	"github.com/steno/steno/store/sqlite"
	"github.com/steno/steno/usage"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func record(s store.Store, labels map[string]string, envelopes ...envelope.Envelope) {
	rec := steno.New(s, &steno.Options{Emit: true, Labels: labels})
	must(0, rec.Append(context.Background(), envelopes...))
	must(0, rec.Close(context.Background()))
}

func bill(threadID, model string, at time.Time, input int64) envelope.Envelope {
	e := envelope.Envelope{Kind: envelope.TokenUsage, ThreadID: threadID, Model: model, Time: at}
	e.SetTokens(usage.Tokens{Input: input})
	return e
}

func TestEveryGroupingIsTheSumOfItsEnvelopes(t *testing.T) {
	s := must(sqlite.Open(t.Context(), filepath.Join(t.TempDir(), "steno.db"), nil))
	defer s.Close()
	zone := must(time.LoadLocation("America/New_York"))
	first := time.Date(2026, 10, 25, 0, 0, 0, 0, zone) // the clocks change a week later
	run := 0
	property.Check(t, func(t *rapid.T) {
		run++
		pick := func(from ...string) string { return rapid.SampledFrom(from).Draw(t, "") }
		moment := func() time.Time {
			return first.Add(time.Duration(rapid.IntRange(0, 21*48).Draw(t, "")) * 30 * time.Minute)
		}
		by := []string{pick("day", "week", "month", "model"), pick("thread", "project", "agent", "label:tenant")}
		since, until := moment(), moment()
		want, wantCost := map[string]int64{}, 0.0
		for n := range rapid.IntRange(1, 3).Draw(t, "threads") {
			facts := map[string]string{"thread": fmt.Sprint(run, "/", n), "project": pick("/a", "/b"), "agent": pick("codex", "kimi"), "label:tenant": pick("x", "")}
			start := envelope.Envelope{Kind: envelope.SessionStarted, ThreadID: facts["thread"], Cwd: facts["project"]}
			start.SetDetail(envelope.Detail{Agent: facts["agent"]})
			all := []envelope.Envelope{start}
			for range rapid.IntRange(0, 8).Draw(t, "bills") {
				at := moment()
				e := bill(start.ThreadID, pick("gpt-5.5", "unpriced", ""), at, rapid.Int64Range(1, 1e5).Draw(t, ""))
				all = append(all, e)
				monday := at
				for monday.Weekday() != time.Monday {
					monday = monday.AddDate(0, 0, -1)
				}
				maps.Copy(facts, map[string]string{"model": e.Model, "day": at.Format(time.DateOnly), "week": monday.Format(time.DateOnly), "month": at.Format("2006-01")})
				if !at.Before(since) && at.Before(until) {
					want[facts[by[0]]+","+facts[by[1]]] += e.InputTokens
					wantCost += map[string]float64{"gpt-5.5": 5e-6}[e.Model] * float64(e.InputTokens)
				}
			}
			record(s, map[string]string{"tenant": facts["label:tenant"]}, all...)
		}

		threads := must(report.Threads(t.Context(), s, store.Query{Prefix: fmt.Sprint(run, "/"), Since: since, Until: until}))
		u := must(report.Bill(t.Context(), s, threads, &report.UsageOptions{
			By: must(report.ParseGroupings(strings.Join(by, ","))), Since: since, Until: until, Zone: zone,
		}))
		got, cost := map[string]int64{}, 0.0
		for _, row := range u.Rows {
			got[row.Key] = row.Tokens.Input
			cost += row.PricedCost
		}
		if diff := cmp.Diff(want, got); diff != "" || math.Abs(cost-wantCost)+math.Abs(u.Total.PricedCost-wantCost) > 1e-9 {
			t.Fatalf("$%v, want $%v; the rows (-want +got):\n%s", cost, wantCost, diff)
		}
	})
}

func ExampleUsage_WriteCSV() {
	ctx, folder := context.Background(), must(os.MkdirTemp("", "steno"))
	defer os.RemoveAll(folder)
	s := must(sqlite.Open(ctx, filepath.Join(folder, "steno.db"), nil))
	defer s.Close()
	day := time.Date(2026, 6, 1, 12, 0, 0, 0, time.UTC)
	title := envelope.Envelope{Kind: envelope.SessionTitle, ThreadID: "a", Text: "=1+1, \"really\""}
	record(s, map[string]string{"tenant": "acme"}, title, bill("a", "gpt-5.5", day, 100_000), bill("b", "home-made", day, 5))

	threads := must(report.Threads(ctx, s, store.Query{}))
	u := must(report.Bill(ctx, s, threads, &report.UsageOptions{By: []report.Grouping{report.ByLabel("tenant"), report.ByThread}}))
	_ = u.WriteCSV(os.Stdout)
	// Output:
	// label:tenant,thread,title,input,cached,cache_write,output,reasoning,cost_usd,priced_cost_usd,unpriced_models,turns_with_unreported_usage
	// acme,a,"'=1+1, ""really""",100000,0,0,0,0,0.500000,0.500000,,0
	// acme,b,,5,0,0,0,0,,0.000000,home-made,0
}
