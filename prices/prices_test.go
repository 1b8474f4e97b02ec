package prices_test

import (
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/steno/steno/prices"
	"github.com/steno/steno/usage"
)

const file = "\ufeff" + `{
"sample_spec": {"input_cost_per_token": 0, "output_cost_per_token": 0, "max_tokens": "a description"},
"long": {"litellm_provider": "openai", "input_cost_per_token": 10, "output_cost_per_token": 100,
  "cache_read_input_token_cost": 1, "cache_creation_input_token_cost": 20, "cache_creation_input_token_cost_above_1hr": 999,
  "input_cost_per_token_above_2k_tokens": 30, "cache_read_input_token_cost_above_2k_tokens": 3,
  "input_cost_per_token_above_2k_tokens_priority": 999, "input_cost_per_token_batches": 999},
"plain": {"input_cost_per_token": "2", "output_cost_per_token": 3, "cache_read_input_token_cost": null, "output_cost_per_reasoning_token": 5},
"ranged": {"tiered_pricing": [{"range": [0, 1e3], "input_cost_per_token": 1, "output_cost_per_token": 2},
  {"range": [1000.0, 9000], "input_cost_per_token": 4, "output_cost_per_token": 8}]},
"half": {"input_cost_per_token": 1},
"bad": {"input_cost_per_token": -1, "output_cost_per_token": 1},
"a/agreed": {"input_cost_per_token": 1, "output_cost_per_token": 1}, "b/agreed": {"input_cost_per_token": 1, "output_cost_per_token": 1},
"a/disputed": {"input_cost_per_token": 1, "output_cost_per_token": 1}, "b/disputed": {"input_cost_per_token": 2, "output_cost_per_token": 1},
"ollama/local": {"input_cost_per_token": 0, "output_cost_per_token": 0}}`

func TestCost(t *testing.T) {
	list, err := prices.Read(strings.NewReader(file))
	if err != nil {
		t.Fatal(err)
	}
	const unpriced = -1
	for _, c := range []struct {
		model string
		input int64
		want  float64
	}{
		{"long", 2000, 1850*10 + 100*1 + 50*20 + 10*100},
		{"long", 2001, 1851*30 + 100*3 + 50*20 + 10*100},
		{"openai/long", 200, 50*10 + 100*1 + 50*20 + 10*100},
		{"plain", 200, 200*2 + 6*3 + 4*5},
		{"ranged", 1000, 1000*1 + 10*2},
		{"ranged", 1001, 1001*4 + 10*8},
		{"agreed", 200, 210},
		{"ollama/local", 200, 0},
		{"azure/long", 200, unpriced}, {"disputed", 200, unpriced}, {"local", 200, unpriced},
		{"half", 200, unpriced}, {"sample_spec", 200, unpriced}, {"", 200, unpriced},
	} {
		got := float64(unpriced)
		price, err := list.Find(c.model, "")
		if cost, ok := price.Cost(time.Time{}, usage.Tokens{Input: c.input, Cached: 100, CacheWrite: 50, Output: 10, Reasoning: 4}, 0); ok {
			got = cost
		}
		if err != nil || math.Abs(got-c.want) > 1e-9 {
			t.Errorf("%+v: got %v, %v", c, got, err)
		}
	}
	if _, err := list.Find("bad", ""); err == nil || !strings.Contains(err.Error(), "input_cost_per_token is -1") {
		t.Errorf("a negative price gave %v", err)
	}
}

func TestAServiceTierHasItsOwnRatesOrNone(t *testing.T) {
	list, err := prices.Read(strings.NewReader(`{"m": {
"input_cost_per_token": 10, "output_cost_per_token": 100, "cache_read_input_token_cost": 1, "input_cost_per_token_above_2k_tokens": 20,
"input_cost_per_token_priority": 25, "output_cost_per_token_priority": 250, "cache_read_input_token_cost_priority": 2,
"input_cost_per_token_above_2k_tokens_priority": 50, "input_cost_per_token_flex": 5, "output_cost_per_token_flex": 50}}`))
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		service       string
		input, cached int64
		want          float64 // 0 if it is unpriced
	}{
		{"", 100, 10, 90*10 + 10*1 + 100},
		{"priority", 100, 10, 90*25 + 10*2 + 250},
		{"priority", 3000, 0, 3000*50 + 250},
		{"flex", 100, 0, 100*5 + 50},
		{"flex", 100, 10, 0},
		{"flex", 3000, 0, 0},
		{"scale", 100, 0, 0},
	} {
		price, err := list.Find("m", c.service)
		got, priced := price.Cost(time.Time{}, usage.Tokens{Input: c.input, Cached: c.cached, Output: 1}, 0)
		if err != nil || got != c.want || priced != (c.want > 0) {
			t.Errorf("%+v: got %v, %v, %v", c, got, priced, err)
		}
	}
}

func TestReadNamesWhatIsWrong(t *testing.T) {
	for text, want := range map[string]string{
		" ": "empty", "{\n\n,}": "line 3", "[]": "no prices", `{"m": {"input": 1}}`: "no prices", "\x1f\x8b": "gzip",
	} {
		if _, err := prices.Read(strings.NewReader(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func TestBuiltInPricesAreThoseOfTheDayUnlessAFileHasTheModel(t *testing.T) {
	list, err := prices.Read(strings.NewReader(`{"gpt-5.4": {"input_cost_per_token": 1e-6, "output_cost_per_token": 0}}`))
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		model, service, day string
		input, hourWrites   int64
		want                float64 // 0 if it is unpriced
	}{
		{"gpt-5.4", "", "2026-11-01", 1e5, 0, 0.1},
		{"gpt-5.5", "", "2026-11-01", 1e5, 0, 0.5},
		{"openai/gpt-5.5-2026-04-23", "", "2026-11-01", 1e6, 0, 10},
		{"gpt-5.5", "priority", "2026-11-01", 1e5, 0, 1.25},
		{"gpt-5.6-sol", "", "2026-08-20", 1e5, 0, 0.5},
		{"gpt-5.6-sol", "", "2026-08-21", 1e5, 0, 0.4},
		{"claude-opus-4-7-20260416", "", "2026-11-01", 1e5, 1e5, 1},
		{"gpt-5.5", "", "2026-11-01", 1e5, 1e5, 0},
		{"gpt-5.5", "scale", "2026-11-01", 1e5, 0, 0},
		{"claude-opus-4-99", "", "2026-11-01", 1e5, 0, 0},
		{"azure/gpt-5.5", "", "2026-11-01", 1e5, 0, 0},
	} {
		day, _ := time.Parse(time.DateOnly, c.day)
		price, err := list.Find(c.model, c.service)
		got, priced := price.Cost(day, usage.Tokens{Input: c.input, CacheWrite: c.hourWrites}, c.hourWrites)
		if err != nil || math.Abs(got-c.want) > 1e-9 || priced != (c.want > 0) {
			t.Errorf("%+v: got %v, %v, %v", c, got, priced, err)
		}
	}
}

func Example() {
	price, _ := prices.BuiltIn().Find("gpt-5.5", "")
	day := time.Date(2026, 6, 1, 0, 0, 0, 0, time.UTC)
	dollars, priced := price.Cost(day, usage.Tokens{Input: 100_000, Cached: 80_000, Output: 2_000}, 0)
	fmt.Printf("$%.2f %v\n", dollars, priced)
	// Output: $0.20 true
}
