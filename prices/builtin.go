package prices

import (
	_ "embed"
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"
)

// builtInJSON is made by refresh.mjs from the data of genai-prices, by Pydantic Services
// Inc. and its contributors, whose licence is in builtin.LICENSE.
//
//go:embed builtin.json
var builtInJSON []byte

type catalog struct {
	Source, Date string
	Models       []listedModel
}

type listedModel struct {
	Name, Provider string
	// Match is a regular expression for the names that the model goes by.
	Match   string
	Periods json.RawMessage
}

// A period is the rates from a day on, in UTC. The first may have no day.
type period struct {
	From  string
	Rates entry
}

var builtIn = sync.OnceValue(func() *catalog {
	c := new(catalog)
	if err := json.Unmarshal(builtInJSON, c); err != nil {
		panic("prices: builtin.json: " + err.Error())
	}
	return c
})

// BuiltIn returns the API list prices of OpenAI, Anthropic and Moonshot AI.
func BuiltIn() *List { return &List{builtIn: builtIn()} }

func (c *catalog) find(model string) (listedModel, bool) {
	provider, name, hasProvider := strings.Cut(strings.ToLower(model), "/")
	if !hasProvider {
		name = provider
	}
	i := slices.IndexFunc(c.Models, func(m listedModel) bool { return m.Name == name })
	if i < 0 {
		i = slices.IndexFunc(c.Models, func(m listedModel) bool { return regexp.MustCompile(m.Match).MatchString(name) })
	}
	if i < 0 || hasProvider && c.Models[i].Provider != provider {
		return listedModel{}, false
	}
	return c.Models[i], true
}

func (c *catalog) price(model, service string) (*Price, error) {
	listed, ok := c.find(model)
	if !ok {
		return nil, nil
	}
	var periods []period
	if err := json.Unmarshal(listed.Periods, &periods); err != nil {
		return nil, err
	}
	price := &Price{Name: listed.Name}
	for _, p := range periods {
		from, _ := time.Parse(time.DateOnly, p.From) // without a day, it is the beginning of time
		if err := price.add(from, p.Rates, service); err != nil {
			return nil, err
		}
	}
	return price, nil
}
