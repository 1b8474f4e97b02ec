package mapper

import (
	"cmp"

	"github.com/steno/steno/internal/jsontext"
	"github.com/steno/steno/internal/jsontext/lenient"
)

// settings are what a thread's next turn runs with. Each is "" if it is unknown.
type settings struct {
	model, provider, effort, cwd string
	tier                         string // as Codex spells it
}

// or fills what s lacks from fallback.
func (s settings) or(fallback settings) settings {
	return settings{
		model:    cmp.Or(s.model, fallback.model),
		provider: cmp.Or(s.provider, fallback.provider),
		effort:   cmp.Or(s.effort, fallback.effort),
		cwd:      cmp.Or(s.cwd, fallback.cwd),
		tier:     cmp.Or(s.tier, fallback.tier),
	}
}

const standardTier = "default"

// statedTier reads the tier of a message that states all settings, where null is the standard one.
func statedTier(tier *string) string {
	if tier == nil {
		return standardTier
	}
	return *tier
}

// billedTier gives a tier the name that providers price it under.
func billedTier(tier string) string {
	switch tier {
	case standardTier, "auto":
		return ""
	case "fast":
		return "priority"
	}
	return tier
}

type settingsUpdated struct {
	inThread
	Settings struct {
		Model  string  `json:"model"`
		Cwd    string  `json:"cwd"`
		Effort string  `json:"effort"`
		Tier   *string `json:"serviceTier"`
	} `json:"threadSettings"`
}

func (m *Mapper) settingsUpdated(p *settingsUpdated) {
	if th := m.thread(p.ThreadID); th != nil {
		s := &p.Settings
		th.settings = settings{model: s.Model, cwd: s.Cwd, tier: statedTier(s.Tier)}.or(th.settings)
		th.effort = s.Effort
	}
}

// overrides are the settings that a turn/start changes, for its turn and the later ones.
type overrides struct {
	Model  string `json:"model"`
	Cwd    string `json:"cwd"`
	Effort string `json:"effort"`
	Tier   string `json:"serviceTier"`
	Mode   struct {
		Settings struct {
			Model  string `json:"model"`
			Effort string `json:"reasoning_effort"`
		} `json:"settings"`
	} `json:"collaborationMode"`
}

// readNulls tells a null tier, which is the standard one, from none, which changes nothing.
func (o *overrides) readNulls(params lenient.Raw) {
	for quoted, value := range jsontext.Members(string(params)) {
		if quoted == `"serviceTier"` && value == "null" {
			o.Tier = standardTier
		}
	}
}

func (o *overrides) settings() settings {
	mode := &o.Mode.Settings
	return settings{model: cmp.Or(mode.Model, o.Model), effort: cmp.Or(mode.Effort, o.Effort), cwd: o.Cwd, tier: o.Tier}
}
