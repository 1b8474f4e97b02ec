package otel_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/tidwall/gjson"

	"github.com/steno/steno"
	"github.com/steno/steno/envelope"
	"github.com/steno/steno/forward"
	"github.com/steno/steno/internal/testkit/corpus"
	"github.com/steno/steno/internal/testkit/testenv"
	"github.com/steno/steno/otel"
	"github.com/steno/steno/report"
	"github.com/steno/steno/store"
	"github.com/steno/steno/store/sqlite"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// export stores envelopes in parts of size, forwards each part from a new follower to the
// Collector's own receiver, and returns the spans that it took by their ids.
func export(t *testing.T, envelopes []envelope.Envelope, size int, opts *otel.Options) (map[string]string, store.Store) {
	address, printed := testenv.FreeAddress(t), must(os.Create(filepath.Join(t.TempDir(), "traces")))
	receiver := exec.Command(testenv.Tool(t, "bin/otlp-receiver"), address)
	receiver.Stdout = printed
	_, kill := testenv.Spawn(t, receiver)
	defer kill()
	testenv.AwaitListener(t, address)

	s := must(sqlite.Open(t.Context(), filepath.Join(t.TempDir(), "steno.db"), nil))
	t.Cleanup(func() { _ = s.Close() })
	for part := range slices.Chunk(envelopes, size) {
		must(0, s.Write(t.Context(), part))
		f := must(forward.Follow(t.Context(), s, must(otel.New("http://"+address, opts)), nil))
		must(0, errors.Join(f.Wait(t.Context()), f.Close()))
	}
	spans := map[string]string{}
	for line := range bytes.Lines(must(os.ReadFile(printed.Name()))) {
		for _, span := range gjson.GetBytes(line, "resourceSpans.0.scopeSpans.0.spans").Array() {
			id := span.Get("traceId").Str + span.Get("spanId").Str
			if spans[id] != "" {
				t.Errorf("%s came twice", span.Get("name"))
			}
			spans[id] = span.Raw
		}
	}
	return spans, s
}

func attribute(span, key string) gjson.Result {
	return gjson.Get(span, fmt.Sprintf(`attributes.#(key==%q).value.*`, key))
}

func TestEachTurnIsATraceWithItsBill(t *testing.T) {
	var all []envelope.Envelope
	rec := steno.New(steno.SinkFunc(func(_ context.Context, batch []envelope.Envelope) error {
		all = append(all, batch...)
		return nil
	}), &steno.Options{Emit: true, NoEphemeral: true, Offline: true})
	prompt := ""
	for _, name := range []string{"0.177.3/multi-turn", "0.177.3/killed-command", "0.177.3/subagent"} {
		r := corpus.Get(t, name)
		prompt = r.Truth(t).Threads[0].User[0]
		for line := range bytes.Lines(r.Stream(t)) {
			must(0, rec.Received(t.Context(), line))
		}
		must(0, rec.End(t.Context()))
	}
	must(0, rec.Close(t.Context()))

	spans, s := export(t, all, len(all), nil)
	want, got := map[string]int{}, map[string]int{}
	for _, e := range all {
		want[map[envelope.Kind]string{envelope.TurnEnded: "invoke_agent", envelope.TokenUsage: "chat", envelope.ToolResult: "execute_tool"}[e.Kind]]++
	}
	delete(want, "")
	var input int64
	var cost float64
	for _, span := range spans {
		operation := attribute(span, "gen_ai.operation.name").Str
		got[operation]++
		input += attribute(span, "gen_ai.usage.input_tokens").Int()
		cost += attribute(span, "steno.cost.usd").Float()
		parent := spans[gjson.Get(span, "traceId").Str+gjson.Get(span, "parentSpanId").Str]
		if (parent == "") != (operation == "invoke_agent") || strings.Contains(span, prompt) || strings.Contains(span, "gen_ai.tool.call.result") {
			t.Errorf("a span has the wrong parent, or content: %s", span)
		}
	}
	bill := must(report.Bill(t.Context(), s, must(report.Threads(t.Context(), s, store.Query{})), nil)).Total
	if !maps.Equal(got, want) || input != bill.Tokens.Input || cost == 0 || math.Abs(cost-bill.PricedCost) > 1e-9 {
		t.Errorf("%v spans for %d tokens and $%v; want %v and %+v", got, input, cost, want, bill)
	}

	piecemeal, _ := export(t, all, 1, nil)
	if diff := cmp.Diff(spans, piecemeal); diff != "" {
		t.Errorf("sent an envelope at a time (-at once +piecemeal):\n%s", diff)
	}
	withContent, _ := export(t, all, len(all), &otel.Options{Content: true})
	if text := fmt.Sprint(withContent); !strings.Contains(text, prompt) || !strings.Contains(text, "gen_ai.tool.call.result") {
		t.Errorf("there is no content in %s", text)
	}
}

func Example() {
	// Give it to forward.Follow.
	_, err := otel.New("http://127.0.0.1:4318", &otel.Options{Content: false})
	fmt.Println(err)
	// Output: <nil>
}
