package mapper

import (
	"cmp"

	"github.com/steno/steno/internal/codex/fact"
	"github.com/steno/steno/internal/jsontext/lenient"
)

// statedTier reads the tier of a message that states all settings, where null is the standard one.
func statedTier(tier *string) string {
	if tier == nil {
		return fact.StandardTier
	}
	return *tier
}

// billedTier gives a tier the name that providers price it under.
func billedTier(tier string) string {
	switch tier {
	case fact.StandardTier, "auto":
		return ""
	case "fast":
		return "priority"
	}
	return tier
}

type settingsUpdated struct {
	fact.InThread
	Settings struct {
		Model  string  `json:"model"`
		Cwd    string  `json:"cwd"`
		Effort string  `json:"effort"`
		Tier   *string `json:"serviceTier"`
	} `json:"threadSettings"`
}

func (m *Mapper) settingsUpdated(p *settingsUpdated) {
	s := &p.Settings
	stated := fact.Settings{Model: s.Model, Cwd: s.Cwd, Effort: s.Effort, Tier: statedTier(s.Tier)}
	m.settingsChanged(&fact.SettingsChanged{InThread: p.InThread, Settings: stated})
}

func (m *Mapper) settingsChanged(f *fact.SettingsChanged) {
	if th := m.thread(f.ThreadID); th != nil {
		th.Settings = f.Settings.Or(th.Settings)
		th.Effort = f.Settings.Effort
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
	for name, value := range params.Members() {
		if name == "serviceTier" && value == "null" {
			o.Tier = fact.StandardTier
		}
	}
}

func (o *overrides) settings() fact.Settings {
	mode := &o.Mode.Settings
	return fact.Settings{Model: cmp.Or(mode.Model, o.Model), Effort: cmp.Or(mode.Effort, o.Effort), Cwd: o.Cwd, Tier: o.Tier}
}
