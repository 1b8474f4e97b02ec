package service

import (
	"encoding/xml"
	"errors"
	"io/fs"
	"os"
	"slices"
	"strings"
	"testing"
)

var odd = Command{Args: []string{"/my bin/steno", "watch", `--redact=100%$HOME"\d<&`}, Env: []string{"STENO_TOKEN=a$b%c"}}

func TestAUnitKeepsArgumentsAsText(t *testing.T) {
	unit := systemd("/config").describe(odd)
	for _, want := range []string{`ExecStart="/my bin/steno" "watch" "--redact=100%%$$HOME\"\\d<&"`, `Environment="STENO_TOKEN=a$b%%c"`, "WantedBy=default.target"} {
		if !slices.Contains(strings.Split(unit, "\n"), want) {
			t.Errorf("%s lacks %s", unit, want)
		}
	}
}

func TestAPropertyListKeepsArgumentsAsText(t *testing.T) {
	var list struct {
		Args   []string `xml:"dict>array>string"`
		Values []string `xml:"dict>dict>string"`
	}
	err := xml.Unmarshal([]byte(launchd("/home").describe(odd)), &list)
	if err != nil || !slices.Equal(list.Args, odd.Args) || !slices.Equal(list.Values, []string{"a$b%c"}) {
		t.Errorf("got %q, %v", list, err)
	}
}

func TestAServiceThatDoesNotStartLeavesNoFile(t *testing.T) {
	m := systemd(t.TempDir())
	m.stop, m.start = nil, [][]string{{"true"}}
	if err := m.Install(t.Context(), odd); err != nil {
		t.Fatal(err)
	}
	if info, err := os.Stat(m.File); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("the file, which may hold tokens: %v, %v", info, err)
	}
	m.start = [][]string{{"false"}}
	if err := m.Install(t.Context(), odd); err == nil || !errors.Is(m.Check(t.Context()), fs.ErrNotExist) {
		t.Errorf("got %v", err)
	}
}
