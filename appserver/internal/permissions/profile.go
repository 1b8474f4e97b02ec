package permissions

import (
	"slices"

	"github.com/tidwall/gjson"

	"github.com/steno/steno/appserver/internal/rpc"
)

// rebuiltProfile names a profile that is made from a rollout's rules. Codex 0.147
// records the rules of a custom profile, and not its name.
const rebuiltProfile = "steno-restored"

// A profile is a sandbox that no mode describes, such as one that hides a folder.
type profile struct {
	name     string
	recorded gjson.Result // as the rollout has it
	// rules are its definition, or nil if Codex's configuration has that.
	rules rpc.Object
}

// specialPaths has the configuration's word for each place that a rollout names by kind.
var specialPaths = map[string]string{"root": ":root", "minimal": ":minimal", "tmpdir": ":tmpdir", "slash_tmp": ":slash_tmp"}

// rebuildProfile returns a profile with the recorded rules. It cannot for one with
// the network, since a rollout leaves out which hosts were allowed.
func rebuildProfile(recorded gjson.Result) (_ *profile, ok bool) {
	if recorded.Get("file_system.type").Str != "restricted" || recorded.Get("network").Str != "restricted" {
		return nil, false
	}
	filesystem := rpc.Object{}
	if depth := recorded.Get("file_system.glob_scan_max_depth"); depth.Type == gjson.Number {
		filesystem["glob_scan_max_depth"] = depth.Int()
	}
	for _, entry := range recorded.Get("file_system.entries").Array() {
		place := entry.Get("path.[path,pattern].0").Str
		if place == "" {
			place = specialPaths[entry.Get("path.value.kind").Str]
		}
		access := entry.Get("access").Str
		if earlier, twice := filesystem[place]; place == "" || twice && earlier != access {
			return nil, false
		}
		filesystem[place] = access
	}
	return &profile{name: rebuiltProfile, recorded: recorded, rules: rpc.Object{"filesystem": filesystem}}, true
}

// covers reports whether the recorded profile allows all that box does. Codex sums up
// a profile as such a box, which shows if its definition has been widened since.
func (p *profile) covers(box sandboxPolicy) bool {
	if box.NetworkAccess && p.recorded.Get("network").Str == "restricted" {
		return false
	}
	if p.recorded.Get("file_system.type").Str != "restricted" {
		return true
	}
	writable := texts(p.recorded.Get(`file_system.entries.#(access=="write")#.path.[path,value.kind].0`))
	switch {
	case box.Type == sandboxReadOnly, slices.Contains(writable, "root"):
		return true
	case box.Type != sandboxWorkspace:
		return false
	}
	return !slices.ContainsFunc(box.WritableRoots, func(root string) bool { return !slices.Contains(writable, root) })
}
