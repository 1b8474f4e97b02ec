// Package prices turns bills into money, by a file in the format of LiteLLM's
// model_prices_and_context_window.json.
package prices

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"reflect"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	maxFile = 64 << 20
	// sample is the entry in which LiteLLM's file describes its own format.
	sample = "sample_spec"
)

// A List holds the prices of models. A nil List has none.
type List struct {
	entries map[string]entry
}

type entry map[string]json.RawMessage

// Read reads a price file. An entry's prices are judged only when it is asked for.
func Read(r io.Reader) (*List, error) {
	data, err := io.ReadAll(io.LimitReader(transform.NewReader(r, unicode.BOMOverride(transform.Nop)), maxFile+1))
	switch {
	case err != nil:
		return nil, err
	case len(data) > maxFile:
		return nil, fmt.Errorf("is over %d MiB, too large for a price file", maxFile>>20)
	case len(bytes.TrimSpace(data)) == 0:
		return nil, errors.New("is empty")
	case bytes.HasPrefix(data, []byte("\x1f\x8b")):
		return nil, errors.New("is compressed with gzip (unpack it first)")
	}
	var members map[string]json.RawMessage
	if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(data, &members)); ok {
		return nil, fmt.Errorf("line %d is not JSON: %w", 1+bytes.Count(data[:syntax.Offset], []byte("\n")), syntax)
	}
	l, priced := &List{entries: map[string]entry{}}, false
	for name, raw := range members {
		var e entry
		if name != sample && json.Unmarshal(raw, &e) == nil {
			l.entries[name] = e
			priced = priced || e[inputKey] != nil || e[rangesKey] != nil
		}
	}
	if !priced {
		return nil, fmt.Errorf(`has no prices in LiteLLM's format, {"MODEL": {%q: …, %q: …}}`, inputKey, outputKey)
	}
	return l, nil
}

// Find returns the price of a model in a service tier, such as "priority" or "" for the
// standard one, or nil if it has none there. It looks for the name
// itself, then for "provider/name" without its provider, and then for a bare name
// under a provider: openai, or any if all that have it charge the same.
func (l *List) Find(model, service string) (*Price, error) {
	if l == nil || model == "" {
		return nil, nil
	}
	if _, ok := l.entries[model]; ok {
		return l.price(model, service)
	}
	if provider, name, ok := strings.Cut(model, "/"); ok {
		var listed string
		if e, ok := l.entries[name]; ok && (json.Unmarshal(e["litellm_provider"], &listed) != nil || listed == provider) {
			return l.price(name, service)
		}
	}
	if _, ok := l.entries["openai/"+model]; ok {
		return l.price("openai/"+model, service)
	}
	return l.underAnyProvider(model, service)
}

func (l *List) underAnyProvider(model, service string) (found *Price, _ error) {
	for _, name := range slices.Sorted(maps.Keys(l.entries)) {
		if _, rest, _ := strings.Cut(name, "/"); rest != model {
			continue
		}
		switch p, err := l.price(name, service); {
		case err != nil:
			return nil, err
		case p == nil || p.tiers[0].rates[inputKey] == 0: // a guess never makes a model free
		case found == nil:
			found = p
		case !reflect.DeepEqual(found.tiers, p.tiers):
			return nil, nil
		}
	}
	return found, nil
}

func (l *List) price(name, service string) (*Price, error) {
	e := l.entries[name]
	tiers, err := e.tiers(service)
	standard, standardErr := e.tiers("")
	if err := cmp.Or(err, standardErr); err != nil {
		return nil, fmt.Errorf("the price of %q: %w", name, err)
	}
	if tiers == nil {
		return nil, nil
	}
	if standard == nil {
		standard = tiers
	}
	return &Price{Name: name, tiers: tiers, standard: standard}, nil
}
