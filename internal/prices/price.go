package prices

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"

	"github.com/steno/steno/usage"
)

// The members of an entry. Each of the first five is in dollars per token.
const (
	inputKey      = "input_cost_per_token"
	cachedKey     = "cache_read_input_token_cost"
	cacheWriteKey = "cache_creation_input_token_cost"
	outputKey     = "output_cost_per_token"
	reasoningKey  = "output_cost_per_reasoning_token"
	rangesKey     = "tiered_pricing"
)

// rateKey leaves out the rates for batches, service tiers and longer caching,
// of which a bill does not tell.
var rateKey = regexp.MustCompile(`^(` + inputKey + `|` + cachedKey + `|` + cacheWriteKey + `|` + outputKey + `|` + reasoningKey +
	`)(?:_above_(\d{1,12})(k?)_tokens)?$`)

// A Price is what one model costs.
type Price struct {
	// Name is that of its entry.
	Name  string
	tiers []tier // ascending, and the first is the base
}

// A tier holds the rates for a response with more than above tokens of input.
type tier struct {
	above int64
	rates map[string]float64
}

// Cost returns the dollars for the bill of one response, whose whole input picks
// the tier. A bucket without a rate costs as much as the one that includes it.
func (p *Price) Cost(bill usage.Tokens) float64 {
	rates := p.tiers[0].rates
	for _, t := range p.tiers[1:] {
		if bill.Input > t.above {
			rates = t.rates
		}
	}
	cost := func(tokens int64, key, fallback string) float64 {
		rate, ok := rates[key]
		if !ok {
			rate = rates[fallback]
		}
		return float64(max(tokens, 0)) * rate
	}
	return cost(bill.Input-bill.Cached-bill.CacheWrite, inputKey, inputKey) +
		cost(bill.Cached, cachedKey, inputKey) + cost(bill.CacheWrite, cacheWriteKey, inputKey) +
		cost(bill.Output-bill.Reasoning, outputKey, outputKey) + cost(bill.Reasoning, reasoningKey, outputKey)
}

// tiers returns nil unless e prices both input and output. A tier takes the
// rates that it lacks from the one below.
func (e entry) tiers() ([]tier, error) {
	byThreshold := map[int64]map[string]float64{}
	if err := e.collect(byThreshold, 0); err != nil {
		return nil, err
	}
	var ranges []entry
	if raw := e[rangesKey]; raw != nil && json.Unmarshal(raw, &ranges) != nil {
		return nil, fmt.Errorf("%s is not a list of tiers", rangesKey)
	}
	for _, r := range ranges {
		var bounds []float64
		if json.Unmarshal(r["range"], &bounds) != nil || len(bounds) != 2 || bounds[0] < 0 {
			return nil, fmt.Errorf("a tier of %s has no range of tokens", rangesKey)
		}
		if err := r.collect(byThreshold, int64(bounds[0])); err != nil {
			return nil, err
		}
	}
	for _, key := range []string{inputKey, outputKey} {
		if _, ok := byThreshold[0][key]; !ok {
			return nil, nil
		}
	}
	var tiers []tier
	rates := map[string]float64{}
	for _, above := range slices.Sorted(maps.Keys(byThreshold)) {
		maps.Copy(rates, byThreshold[above])
		tiers = append(tiers, tier{above, maps.Clone(rates)})
	}
	return tiers, nil
}

// collect adds e's rates. Those that name no threshold have base.
func (e entry) collect(byThreshold map[int64]map[string]float64, base int64) error {
	for _, key := range slices.Sorted(maps.Keys(e)) {
		match, raw := rateKey.FindStringSubmatch(key), e[key]
		if match == nil || string(raw) == "null" {
			continue
		}
		var number json.Number           // which also takes one in quotes
		_ = json.Unmarshal(raw, &number) // what is no number leaves it empty
		rate, err := number.Float64()
		if err != nil || rate < 0 || rate > 1e9 {
			return fmt.Errorf("%s is %.40s, not an amount of dollars", key, raw)
		}
		above := base
		if n, err := strconv.ParseInt(match[2], 10, 64); err == nil {
			if above = n; match[3] == "k" {
				above *= 1000
			}
		}
		if byThreshold[above] == nil {
			byThreshold[above] = map[string]float64{}
		}
		byThreshold[above][match[1]] = rate
	}
	return nil
}
