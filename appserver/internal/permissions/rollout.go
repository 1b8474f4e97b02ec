package permissions

import (
	"bytes"
	"cmp"
	"errors"
	"path"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/steno/steno/internal/jsontext"
)

// Last returns the permissions that a rollout ends with, or says why they
// are unknown or cannot be asked for. If only the sandbox is at fault, it returns the rest.
func Last(file []byte) (Set, error) {
	last, err := lastSettings(file)
	if err != nil {
		return Set{}, err
	}
	p := Set{
		ApprovalPolicy:    last.Get("approval_policy").Value(),
		ApprovalsReviewer: cmp.Or(last.Get("approvals_reviewer").Str, "user"),
		Cwd:               last.Get("cwd").Str,
	}
	if p.ApprovalPolicy == "on-failure" {
		p.ApprovalPolicy = "on-request" // as Codex reads its old files; a call cannot name it
	}
	if p.ApprovalPolicy == nil || p.Cwd == "" {
		return Set{}, errors.New("its session file names no approval policy or no folder")
	}
	p.RuntimeWorkspaceRoots = texts(last.Get("[runtime_workspace_roots,workspace_roots].0"))
	if p.RuntimeWorkspaceRoots == nil {
		p.RuntimeWorkspaceRoots = []string{p.Cwd}
	}

	var ok bool
	recorded := last.Get("permission_profile")
	name := last.Get("active_permission_profile.id").Str
	switch {
	case name != "" && name[0] != ':' && name != rebuiltProfile:
		p.profile = &profile{name: name, recorded: recorded}
		return p, nil
	case recorded.IsObject():
		p.Sandbox, ok = plainSandbox(recorded, p.RuntimeWorkspaceRoots)
	default:
		p.Sandbox, ok = legacySandbox(last.Get("sandbox_policy"))
	}
	if !ok {
		p.Sandbox = sandboxPolicy{}
		p.profile, ok = rebuildProfile(recorded)
	}
	if !ok {
		return p, errors.New("its sandbox is none that a resume can ask for")
	}
	return p, nil
}

// lastSettings returns the turn's context or the change of settings that is in force.
func lastSettings(file []byte) (last gjson.Result, err error) {
	changed := false // since the turn began, so that its context is stale
	err = errors.New("its session file records none")
	for row := range bytes.Lines(file) {
		sort := gjson.GetBytes(row, "type").Str
		event := gjson.GetBytes(row, "payload.type").Str
		switch {
		case len(bytes.TrimSpace(row)) == 0:
		case jsontext.Check(string(row), jsontext.MaxDepth) != nil:
			// A crash can tear any row. Only one that may hold settings leaves them in doubt.
			if event == "" || bytes.Contains(row, []byte("thread_settings")) || bytes.Contains(row, []byte("turn_context")) {
				err = errors.New("a later row of its session file is damaged")
			}
		case event == "task_started":
			changed = false
		case event == "thread_settings_applied":
			last = gjson.GetBytes(row, "payload.thread_settings")
			changed = true
			err = nil
		case sort == "turn_context" && !changed:
			last = gjson.GetBytes(row, "payload")
			err = nil
		}
	}
	return last, err
}

func texts(list gjson.Result) (all []string) {
	for _, element := range list.Array() {
		all = append(all, element.Str)
	}
	return all
}

// legacySandbox reads the sandbox of a Codex that had no profiles.
func legacySandbox(policy gjson.Result) (box sandboxPolicy, ok bool) {
	for kind, mode := range sandboxModes {
		if mode == policy.Get("[type,mode].0").Str {
			box.Type = kind
		}
	}
	if box.Type == sandboxWorkspace {
		box.WritableRoots = texts(policy.Get("writable_roots"))
		box.NetworkAccess = policy.Get("network_access").Bool()
		box.ExcludeSlashTmp = policy.Get("exclude_slash_tmp").Bool()
		box.ExcludeTmpdirEnvVar = policy.Get("exclude_tmpdir_env_var").Bool()
	}
	readsAll := policy.Get("[access,read_only_access].0.type").Str != "restricted"
	return box, box.Type != "" && readsAll
}

// guarded lists the folders of a writable root that Codex itself keeps read-only.
var guarded = []string{".git", ".agents", ".codex", ".aws"}

// plainSandbox returns the sandbox that allows just what a profile does, if there is one.
func plainSandbox(profile gjson.Result, workspace []string) (box sandboxPolicy, ok bool) {
	if kind := profile.Get("type").Str; kind != "managed" || profile.Get("file_system.type").Str != "restricted" {
		return sandboxPolicy{Type: sandboxNone}, kind == "disabled"
	}
	box = sandboxPolicy{
		Type: sandboxWorkspace, NetworkAccess: profile.Get("network").Str == "enabled", ExcludeSlashTmp: true, ExcludeTmpdirEnvVar: true,
	}
	var (
		readsAll      bool
		reads, writes []string
		entries       = profile.Get("file_system.entries").Array()
	)
	for _, entry := range entries {
		switch entry.Get("access").Str + " " + cmp.Or(entry.Get("path.value.kind").Str, entry.Get("path.type").Str) {
		case "read root":
			readsAll = true
		case "write slash_tmp":
			box.ExcludeSlashTmp = false
		case "write tmpdir":
			box.ExcludeTmpdirEnvVar = false
		case "write path":
			writes = append(writes, entry.Get("path.path").Str)
		case "read path":
			reads = append(reads, entry.Get("path.path").Str)
		default:
			return box, false
		}
	}
	if len(entries) == 1 {
		return sandboxPolicy{Type: sandboxReadOnly}, readsAll && !box.NetworkAccess
	}
	for _, read := range reads {
		folder, name := path.Split(strings.ReplaceAll(read, `\`, "/"))
		beneath := func(root string) bool { return strings.ReplaceAll(root, `\`, "/")+"/" == folder }
		if !slices.Contains(guarded, name) || !slices.ContainsFunc(writes, beneath) {
			return box, false
		}
	}
	box.WritableRoots = slices.DeleteFunc(slices.Clone(writes), func(root string) bool { return slices.Contains(workspace, root) })
	return box, readsAll && !slices.ContainsFunc(workspace, func(root string) bool { return !slices.Contains(writes, root) })
}
