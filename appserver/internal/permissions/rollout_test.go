package permissions

import (
	"strings"
	"testing"
)

func TestTheLastPermissionsOfARollout(t *testing.T) {
	const (
		open    = `{"type":"disabled"}`
		started = `{"type":"event_msg","payload":{"type":"task_started"}}` + "\n"
	)
	managed := func(network string, entries ...string) string {
		entries = append(entries, `{"path":{"type":"special","value":{"kind":"root"}},"access":"read"}`)
		return `{"type":"managed","network":"` + network + `","file_system":{"type":"restricted","entries":[` + strings.Join(entries, ",") + `]}}`
	}
	entry := func(access, path string) string {
		return `{"path":{"type":"path","path":"` + path + `"},"access":"` + access + `"}`
	}
	settings := func(profile string) string {
		return `{"cwd":"/w","approval_policy":"never","permission_profile":` + profile + `}`
	}
	turn := func(profile string) string { return `{"type":"turn_context","payload":` + settings(profile) + "}\n" }
	readOnly, writable := managed("restricted"), entry("write", "/w")
	tightened := `{"type":"event_msg","payload":{"type":"thread_settings_applied","thread_settings":` + settings(readOnly) + "}}\n"
	for name, c := range map[string]struct{ file, want string }{
		"a change within a turn":      {started + turn(open) + tightened + turn(open), "sandbox readOnly"},
		"a turn after a change":       {tightened + started + turn(open), "sandbox dangerFullAccess"},
		"damage before the settings":  {"{\n" + turn(open), "sandbox dangerFullAccess"},
		"a torn change":               {turn(open) + tightened[:40], "damaged"},
		"no settings":                 {started, "records none"},
		"a guarded folder":            {turn(managed("restricted", writable, entry("read", "/w/.git"))), "sandbox workspaceWrite"},
		"a read-only folder":          {turn(managed("restricted", writable, entry("read", "/w/src"))), "steno-restored"},
		"a hidden folder":             {turn(managed("restricted", writable, entry("deny", "/keys"))), "steno-restored"},
		"an unwritable workspace":     {turn(managed("restricted", entry("write", "/out"))), "steno-restored"},
		"read-only with the network":  {turn(managed("enabled")), "none that a resume"},
		"no profile":                  {turn("null"), "none that a resume"},
		"a custom profile":            {turn(readOnly + `,"active_permission_profile":{"id":"mine"}`), `profile "mine"`},
		"a torn answer":               {turn(open) + `{"type":"response_item","payload":{"type":"message","con`, "sandbox dangerFullAccess"},
		"a file from before profiles": {turn(`null,"sandbox_policy":{"type":"workspace-write","network_access":true}`), "with the network"},
	} {
		p, err := Last([]byte(c.file))
		got := p.String()
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, c.want) {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}
