package stenotest

import (
	"strings"
	"testing"
)

func TestConfigRejectsTableOfDefaults(t *testing.T) {
	_, err := configFile("http://127.0.0.1:1", []string{"[features]", "hooks = true"})
	if err == nil || !strings.Contains(err.Error(), "write features.KEY = VALUE") {
		t.Errorf("error = %v, want advice to use a dotted key", err)
	}
}

func TestKeyInTableReplacesNoDefault(t *testing.T) {
	toml, err := configFile("http://127.0.0.1:1", []string{"[memories]", `model = "other"`})
	if err != nil || !strings.HasPrefix(toml, `model = "gpt-5.5"`) {
		t.Errorf("got %v and a file without the default model:\n%s", err, toml)
	}
}
