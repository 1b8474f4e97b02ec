// Package permissions gives a thread back the approval policy and the sandbox that it last
// had. Left to itself, Codex loads a thread with the server's defaults, which may be wider.
package permissions

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/steno/steno/appserver/internal/rpc"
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

// A Set is what a thread may do, in the form of thread/resume's response.
type Set struct {
	ApprovalPolicy          any // a word or an object
	ApprovalsReviewer, Cwd  string
	RuntimeWorkspaceRoots   []string
	Sandbox                 sandboxPolicy
	ActivePermissionProfile struct{ ID string }

	// profile, if a rollout has one, takes the place of Sandbox.
	profile *profile
}

type sandboxPolicy struct {
	Type                                                string
	WritableRoots                                       []string
	NetworkAccess, ExcludeSlashTmp, ExcludeTmpdirEnvVar bool
}

// String is the same for permissions that allow the same.
func (p Set) String() string {
	policy, _ := json.Marshal(p.ApprovalPolicy) // it was decoded from JSON
	if p.profile != nil {
		return fmt.Sprintf("approval %s by %s and the profile %q in %q", policy, p.ApprovalsReviewer, p.profile.name, p.Cwd)
	}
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

// Matches reports whether Codex, in answering with got, has granted p.
func (p Set) Matches(got Set) bool {
	if p.profile != nil && p.profile.covers(got.Sandbox) {
		got.profile = &profile{name: got.ActivePermissionProfile.ID}
	}
	return p.String() == got.String()
}

// ResumeParams returns the parameters of thread/resume that ask for p.
func (p Set) ResumeParams(thread string) rpc.Object {
	params := rpc.Object{
		"threadId": thread, "excludeTurns": true, "cwd": p.Cwd, "runtimeWorkspaceRoots": p.RuntimeWorkspaceRoots,
		"approvalPolicy": p.ApprovalPolicy, "approvalsReviewer": p.ApprovalsReviewer,
	}
	config := overrides{}
	p.addSandbox(params, config)
	if len(config) > 0 {
		params["config"] = config
	}
	return params
}

// addSandbox asks for p's sandbox, whose options only the configuration can give.
// Options that config has already stay as they are.
func (p Set) addSandbox(params rpc.Object, config overrides) {
	if p.profile != nil {
		params["permissions"] = p.profile.name
		if p.profile.rules != nil {
			config["permissions."+p.profile.name] = p.profile.rules
		}
		return
	}
	box := p.Sandbox
	params["sandbox"] = sandboxModes[box.Type]
	if box.Type != sandboxWorkspace || config["sandbox_workspace_write"] != nil {
		return
	}
	for name, value := range (rpc.Object{
		"writable_roots": append([]string{}, box.WritableRoots...), "network_access": box.NetworkAccess,
		"exclude_slash_tmp": box.ExcludeSlashTmp, "exclude_tmpdir_env_var": box.ExcludeTmpdirEnvVar,
	}) {
		if key := "sandbox_workspace_write." + name; config[key] == nil {
			config[key] = value
		}
	}
}
