package appserver

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/steno/steno/internal/jsontext"
)

// The sandboxes that thread/resume can restore, as its response names them.
const (
	sandboxNone      = "dangerFullAccess"
	sandboxReadOnly  = "readOnly"
	sandboxWorkspace = "workspaceWrite"
)

var sandboxModes = map[string]string{
	sandboxNone: "danger-full-access", sandboxReadOnly: "read-only", sandboxWorkspace: "workspace-write",
}

// permissions are what a thread may do, in the form of thread/resume's response.
type permissions struct {
	ApprovalPolicy         any // a word or an object
	ApprovalsReviewer, Cwd string
	RuntimeWorkspaceRoots  []string
	Sandbox                sandboxPolicy
}

type sandboxPolicy struct {
	Type                                                string
	WritableRoots                                       []string
	NetworkAccess, ExcludeSlashTmp, ExcludeTmpdirEnvVar bool
}

// String is the same for permissions that allow the same.
func (p permissions) String() string {
	policy, _ := json.Marshal(p.ApprovalPolicy) // it was decoded from JSON
	box := p.Sandbox
	text := fmt.Sprintf("approval %s by %s and sandbox %s in %q", policy, p.ApprovalsReviewer, box.Type, p.Cwd)
	if box.Type == sandboxWorkspace {
		roots := slices.Concat(box.WritableRoots, p.RuntimeWorkspaceRoots)
		slices.Sort(roots)
		text += fmt.Sprintf(" (roots %q, /tmp %t, $TMPDIR %t)", slices.Compact(roots), !box.ExcludeSlashTmp, !box.ExcludeTmpdirEnvVar)
	}
	if box.NetworkAccess {
		text += " with the network"
	}
	return text
}

// params returns the parameters of thread/resume that ask for p.
func (p permissions) params(thread string) object {
	params, config := object{
		"threadId": thread, "excludeTurns": true, "cwd": p.Cwd, "runtimeWorkspaceRoots": p.RuntimeWorkspaceRoots,
		"approvalPolicy": p.ApprovalPolicy, "approvalsReviewer": p.ApprovalsReviewer,
	}, overrides{}
	if p.addSandbox(params, config); len(config) > 0 {
		params["config"] = config
	}
	return params
}

// addSandbox asks for p's sandbox, whose options only the configuration can give.
func (p permissions) addSandbox(params object, config overrides) {
	params["sandbox"] = sandboxModes[p.Sandbox.Type]
	if box := p.Sandbox; box.Type == sandboxWorkspace {
		config["sandbox_workspace_write"] = object{
			"writable_roots": append([]string{}, box.WritableRoots...), "network_access": box.NetworkAccess,
			"exclude_slash_tmp": box.ExcludeSlashTmp, "exclude_tmpdir_env_var": box.ExcludeTmpdirEnvVar,
		}
	}
}

// lastPermissions returns the permissions that a rollout ends with, or says why they
// are unknown or cannot be asked for.
func lastPermissions(file []byte) (permissions, error) {
	var (
		last    gjson.Result
		changed bool // since the turn began, so that its context is stale
		unsure  = errors.New("its session file records none")
	)
	for row := range bytes.Lines(file) {
		switch kind := gjson.GetBytes(row, "payload.type").Str; {
		case len(bytes.TrimSpace(row)) > 0 && jsontext.Check(string(row), jsontext.MaxDepth) != nil:
			unsure = errors.New("a later row of its session file is damaged")
		case kind == "task_started":
			changed = false
		case kind == "thread_settings_applied":
			last, changed, unsure = gjson.GetBytes(row, "payload.thread_settings"), true, nil
		case !changed && gjson.GetBytes(row, "type").Str == "turn_context":
			last, unsure = gjson.GetBytes(row, "payload"), nil
		}
	}
	if unsure != nil {
		return permissions{}, unsure
	}
	p := permissions{
		ApprovalPolicy: last.Get("approval_policy").Value(), Cwd: last.Get("cwd").Str,
		ApprovalsReviewer: cmp.Or(last.Get("approvals_reviewer").Str, "user"),
	}
	if p.ApprovalPolicy == "on-failure" {
		p.ApprovalPolicy = "on-request" // as Codex reads its old files; a call cannot name it
	}
	if p.ApprovalPolicy == nil || p.Cwd == "" {
		return p, errors.New("its session file names no approval policy or no folder")
	}
	if name := last.Get("active_permission_profile.id").Str; name != "" && name[0] != ':' {
		return p, fmt.Errorf("it has the custom permission profile %q", name)
	}
	for _, root := range last.Get("[runtime_workspace_roots,workspace_roots].0").Array() {
		p.RuntimeWorkspaceRoots = append(p.RuntimeWorkspaceRoots, root.Str)
	}
	if p.RuntimeWorkspaceRoots == nil {
		p.RuntimeWorkspaceRoots = []string{p.Cwd}
	}
	var ok bool
	if p.Sandbox, ok = plainSandbox(last.Get("permission_profile"), p.RuntimeWorkspaceRoots); !ok {
		return p, errors.New("its sandbox is not plainly read-only, workspace-write or danger-full-access")
	}
	return p, nil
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
