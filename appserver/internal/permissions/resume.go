package permissions

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/steno/steno/appserver/internal/rpc"
)

// ErrUnrestorable is appserver.ErrPermissions.
var ErrUnrestorable = errors.New("its permissions cannot be restored")

// Loaded is Codex's response to a call that loads a thread.
type Loaded struct {
	Thread struct{ ID string }
	Model  string
	Set
}

// Continue resumes or forks a thread, with the parameters that the caller has
// named and else with its permissions. It asks for those even if the thread is loaded:
// Codex may unload it at any moment, and loads it anew to apply any other parameter.
func Continue(ctx context.Context, c *rpc.Conn, method, id string, named rpc.Object) (got Loaded, _ error) {
	config, err := takeConfig(named)
	if err != nil {
		return got, err
	}
	stored, _, err := rpc.ReadThread(ctx, c.Call, id)
	if err != nil {
		return got, err
	}
	file, unread := c.ReadRollout(ctx, stored.Path)
	last, unknown := Last(file)
	params, err := restoring(c, last, cmp.Or(unread, unknown), named, config)
	if err != nil {
		return got, fmt.Errorf("%s: thread %s: %w: %w", method, id, ErrUnrestorable, err)
	}
	params["threadId"] = id
	if len(config) > 0 {
		params["config"] = config
	}
	restoresProfile := params["permissions"] != nil && named["cwd"] == nil
	maps.Copy(params, named)
	if err := c.Call(ctx, method, params, &got); err != nil {
		return got, err
	}
	if restoresProfile && !last.profile.covers(got.Sandbox) {
		return got, fmt.Errorf("%s: thread %s: %w: the profile %q allows more than it did; %s",
			method, id, ErrUnrestorable, last.profile.name, MakeReadOnly(ctx, c, got.Thread.ID, got.Set))
	}
	return got, nil
}

// restoring returns the parameters, and adds to config the settings, that ask for those
// of last that the caller has not named. unknown is the error that came with last.
func restoring(c *rpc.Conn, last Set, unknown error, named rpc.Object, config overrides) (rpc.Object, error) {
	params := rpc.Object{}
	if named["approvalPolicy"] == nil && !config.sets("approval_policy") {
		_, plain := last.ApprovalPolicy.(string)
		switch {
		case last.ApprovalPolicy == nil:
			return nil, unknown
		case !plain && !c.Experimental():
			return nil, errors.New("its granular approval policy needs the experimental API")
		}
		params["approvalPolicy"] = last.ApprovalPolicy
	}
	if !config.sets("approvals_reviewer") {
		params["approvalsReviewer"] = cmp.Or(last.ApprovalsReviewer, "user")
	}
	switch {
	case named["sandbox"] != nil, named["permissions"] != nil, config.sets("sandbox_mode", "default_permissions"):
		return params, nil
	case unknown != nil:
		return nil, unknown
	case last.profile != nil && !c.Experimental():
		return nil, errors.New("its custom profile needs the experimental API")
	}
	params["cwd"] = last.Cwd // which the sandbox is laid around
	last.addSandbox(params, config)
	if named["cwd"] == nil && c.Experimental() {
		params["runtimeWorkspaceRoots"] = last.RuntimeWorkspaceRoots
	}
	return params, nil
}

// overrides are settings of Codex's config.toml for one thread. A key may be a dotted path.
type overrides map[string]any

// takeConfig moves the overrides out of a call's parameters, whatever their Go type.
func takeConfig(params rpc.Object) (overrides, error) {
	var raw map[string]json.RawMessage
	text, err := json.Marshal(params["config"])
	if err = cmp.Or(err, json.Unmarshal(text, &raw)); err != nil {
		return nil, fmt.Errorf("the parameter config is no JSON object: %w", err)
	}
	delete(params, "config")
	config := overrides{}
	for key, value := range raw {
		config[key] = value
	}
	return config, nil
}

// sets reports whether o has one of the settings, or a part of one.
func (o overrides) sets(names ...string) bool {
	for key := range o {
		if name, _, _ := strings.Cut(key, "."); slices.Contains(names, name) {
			return true
		}
	}
	return false
}
