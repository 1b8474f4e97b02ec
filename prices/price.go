package prices

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"time"

	"github.com/steno/steno/usage"
)

// The members of an entry. Each of the first six is in dollars per token.
const (
	inputKey      = "input_cost_per_token"
	cachedKey     = "cache_read_input_token_cost"
	cacheWriteKey = "cache_creation_input_token_cost"
	hourWriteKey  = cacheWriteKey + "_above_1hr"
	outputKey     = "output_cost_per_token"
	reasoningKey  = "output_cost_per_reasoning_token"
	rangesKey     = "tiered_pricing"
)

// rateKey matches a rate's member: its bucket, the input above which it holds, and its service tier.
var rateKey = regexp.MustCompile(`^(` + inputKey + `|` + cachedKey + `|` + hourWriteKey + `|` + cacheWriteKey + `|` + outputKey + `|` + reasoningKey +
	`)(?:_above_(\d{1,12})(k?)_tokens)?(?:_([a-z]+))?$`)

// A Price is what one model costs in one service tier.
type Price struct {
	// Name is that of its entry.
	Name    string
	tariffs []tariff // oldest first
}

// A tariff is a price from a time on.
type tariff struct {
	from time.Time
	// tiers ascend, and the first is the base. They are nil while the service has no price.
	tiers []tier
	// standard has the tiers of the standard service, which show what rates there should be.
	standard []tier
}

func (p *Price) add(from time.Time, e entry, service string) error {
	tiers, err := e.tiers(service)
	standard, standardErr := e.tiers("")
	if err := cmp.Or(err, standardErr); err != nil {
		return fmt.Errorf("the price of %q: %w", p.Name, err)
	}
	if standard == nil {
		standard = tiers
	}
	p.tariffs = append(p.tariffs, tariff{from, tiers, standard})
	return nil
}

// inForce returns the tariff at a time, or the latest if the time is unknown.
func (p *Price) inForce(at time.Time) tariff {
	for _, t := range slices.Backward(p.tariffs) {
		if at.IsZero() || !at.Before(t.from) {
			return t
		}
	}
	return tariff{}
}

// A tier holds the rates for a response with more than above tokens of input.
type tier struct {
	above int64
	rates map[string]float64
}

// tierFor returns the tier that a response's whole input picks.
func tierFor(tiers []tier, input int64) tier {
	picked := tiers[0]
	for _, t := range tiers[1:] {
		if input > t.above {
			picked = t
		}
	}
	return picked
}

// Cost returns the dollars for one response at a time. Of its cache writes, hourWrites
// are kept for an hour. A bucket without a rate costs as much as the one that includes it.
//
// The result is false if p is nil, or if the response needs a rate that p lacks: that of
// one-hour writes, or one that only the standard service has, as for a long context.
func (p *Price) Cost(at time.Time, bill usage.Tokens, hourWrites int64) (float64, bool) {
	if p == nil {
		return 0, false
	}
	t := p.inForce(at)
	if t.tiers == nil {
		return 0, false
	}
	own := tierFor(t.tiers, bill.Input)
	standard := tierFor(t.standard, bill.Input)
	if standard.above > own.above {
		return 0, false
	}
	var dollars float64
	for _, bucket := range []struct {
		tokens        int64
		key, fallback string
	}{
		{bill.Input - bill.Cached - bill.CacheWrite, inputKey, inputKey},
		{bill.Cached, cachedKey, inputKey},
		{bill.CacheWrite - hourWrites, cacheWriteKey, inputKey},
		{hourWrites, hourWriteKey, hourWriteKey},
		{bill.Output - bill.Reasoning, outputKey, outputKey},
		{bill.Reasoning, reasoningKey, outputKey},
	} {
		if bucket.tokens <= 0 {
			continue
		}
		rate, rated := own.rates[bucket.key]
		if !rated {
			if usual, ok := standard.rates[bucket.key]; ok && usual != standard.rates[bucket.fallback] {
				return 0, false
			}
			rate, rated = own.rates[bucket.fallback]
		}
		if !rated {
			return 0, false
		}
		dollars += float64(bucket.tokens) * rate
	}
	return dollars, true
}

// tiers returns nil unless e prices both input and output in the service tier. A
// tier takes the rates that it lacks from the one below.
func (e entry) tiers(service string) ([]tier, error) {
	byThreshold := map[int64]map[string]float64{}
	if err := e.collect(byThreshold, service, 0); err != nil {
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
		if err := r.collect(byThreshold, service, int64(bounds[0])); err != nil {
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

// collect adds e's rates for a service tier. Those that name no threshold have base.
func (e entry) collect(byThreshold map[int64]map[string]float64, service string, base int64) error {
	for _, key := range slices.Sorted(maps.Keys(e)) {
		match, raw := rateKey.FindStringSubmatch(key), e[key]
		if match == nil || match[4] != service || string(raw) == "null" {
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
			above = n
			if match[3] == "k" {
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
