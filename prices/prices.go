// Package prices turns bills into dollars, at API list prices.
//
// Use [BuiltIn] for the prices that come with steno, and [Read] to put a file in the
// format of LiteLLM's model_prices_and_context_window.json over them. [List.Find] gives
// a model's [Price]. A model that has none is unpriced: it is never free, nor guessed.
package prices

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	maxFile = 64 << 20
	// sample is the entry in which LiteLLM's file describes its own format.
	sample = "sample_spec"
)

// A List holds the prices of models. It is safe for concurrent use.
type List struct {
	builtIn *catalog
	// entries are those of a user's file.
	entries map[string]entry
}

// Source says where the built-in prices come from, and on which day they were published.
func (l *List) Source() (name, date string) { return l.builtIn.Source, l.builtIn.Date }

type entry map[string]json.RawMessage

// Read returns the built-in prices, with those of a file in their place for each model
// that it has. An entry's prices are judged only when it is asked for.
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
	l := &List{builtIn: builtIn(), entries: map[string]entry{}}
	priced := false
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
// standard one, or nil if it has none.
//
// In a file it looks for the name itself, for "provider/name" without its provider, and
// for a bare name under openai. Then come the built-in prices, and last the file's other
// providers, if all that have the name charge the same.
func (l *List) Find(model, service string) (*Price, error) {
	if model == "" {
		return nil, nil
	}
	if name, ok := l.nameInFile(model); ok {
		return l.price(name, service)
	}
	if price, err := l.builtIn.price(model, service); price != nil || err != nil {
		return price, err
	}
	return l.underAnyProvider(model, service)
}

func (l *List) nameInFile(model string) (string, bool) {
	if _, ok := l.entries[model]; ok {
		return model, true
	}
	if provider, name, ok := strings.Cut(model, "/"); ok {
		var listed string
		if e, ok := l.entries[name]; ok && (json.Unmarshal(e["litellm_provider"], &listed) != nil || listed == provider) {
			return name, true
		}
	}
	_, ok := l.entries["openai/"+model]
	return "openai/" + model, ok
}

func (l *List) underAnyProvider(model, service string) (found *Price, _ error) {
	for _, name := range slices.Sorted(maps.Keys(l.entries)) {
		if _, rest, _ := strings.Cut(name, "/"); rest != model {
			continue
		}
		p, err := l.price(name, service)
		if err != nil {
			return nil, err
		}
		switch tiers := p.tariffs[0].tiers; {
		case tiers == nil || tiers[0].rates[inputKey] == 0: // a guess never makes a model free
		case found == nil:
			found = p
		case !reflect.DeepEqual(found.tariffs[0].tiers, tiers):
			return nil, nil
		}
	}
	return found, nil
}

func (l *List) price(name, service string) (*Price, error) {
	p := &Price{Name: name}
	return p, p.add(time.Time{}, l.entries[name], service)
}
