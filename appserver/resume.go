package appserver

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/klauspost/compress/zstd"
)

// ResumeThread loads a stored thread. Its bill comes from Codex's running totals,
// which leave out reviews and server-side compaction.
//
// The thread gets back the approval policy and the sandbox or profile that it last
// had, where Codex would give it the defaults. opts wins over either, also through
// "config" among its Params. If one that opts does not name cannot be restored, the
// error wraps [ErrPermissions]. A granular policy and a custom profile can be restored
// only with the experimental API.
func (c *Conn) ResumeThread(ctx context.Context, id string, opts *ThreadOptions) (*Thread, error) {
	return c.continueThread(ctx, "thread/resume", id, orZero(opts).params())
}

// ForkThread starts a new thread with the history and the permissions of a stored one,
// by the rules of [Conn.ResumeThread]. It is billed like a resumed thread, and only for
// its own turns.
func (c *Conn) ForkThread(ctx context.Context, id string, opts *ThreadOptions) (*Thread, error) {
	return c.continueThread(ctx, "thread/fork", id, orZero(opts).params())
}

// continueThread resumes or forks a thread, with the parameters that the caller has
// named and else with its permissions. It asks for those even if the thread is loaded:
// Codex may unload it at any moment, and loads it anew to apply any other parameter.
func (c *Conn) continueThread(ctx context.Context, method, id string, named object) (*Thread, error) {
	config, err := takeConfig(named)
	if err != nil {
		return nil, err
	}
	stored, _, err := readThread(ctx, c.Call, id)
	if err != nil {
		return nil, err
	}
	file, unread := c.readRollout(ctx, stored.Path)
	last, unknown := lastPermissions(file)
	params, err := c.restoring(last, cmp.Or(unread, unknown), named, config)
	if err != nil {
		return nil, fmt.Errorf("%s: thread %s: %w: %w", method, id, ErrPermissions, err)
	}
	params["threadId"] = id
	if len(config) > 0 {
		params["config"] = config
	}
	restoresProfile := params["permissions"] != nil && named["cwd"] == nil
	maps.Copy(params, named)
	thread, got, err := c.loadThread(ctx, method, params)
	if err != nil {
		return nil, err
	}
	if restoresProfile && !last.profile.covers(got.Sandbox) {
		return nil, fmt.Errorf("%s: thread %s: %w: the profile %q allows more than it did; %s",
			method, id, ErrPermissions, last.profile.name, c.disarm(ctx, thread.id, got))
	}
	return thread, nil
}

// restoring returns the parameters, and adds to config the settings, that ask for those
// of last that the caller has not named. unknown is the error that came with last.
func (c *Conn) restoring(last permissions, unknown error, named object, config overrides) (object, error) {
	params := object{}
	if named["approvalPolicy"] == nil && !config.sets("approval_policy") {
		_, plain := last.ApprovalPolicy.(string)
		switch {
		case last.ApprovalPolicy == nil:
			return nil, unknown
		case !plain && !c.experimental:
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
	case last.profile != nil && !c.experimental:
		return nil, errors.New("its custom profile needs the experimental API")
	}
	params["cwd"] = last.Cwd // which the sandbox is laid around
	last.addSandbox(params, config)
	if named["cwd"] == nil && c.experimental {
		params["runtimeWorkspaceRoots"] = last.RuntimeWorkspaceRoots
	}
	return params, nil
}

// readRollout returns the rows of a session file, which Codex may have compressed.
func (c *Conn) readRollout(ctx context.Context, path string) ([]byte, error) {
	read := func(path string) ([]byte, error) { return c.fetchRollout(ctx, path) }
	if !c.shared {
		// Not through Codex: a response too long to read would count as lost traffic.
		read = os.ReadFile
	}
	path = strings.TrimSuffix(path, ".zst")
	file, err := read(path)
	if len(file) > 0 {
		return file, err
	}
	packed, _ := read(path + ".zst") // if there is neither, the first error says more
	if len(packed) == 0 {
		return nil, err
	}
	return zstd.DecodeTo(nil, packed)
}

// overrides are settings of Codex's config.toml for one thread. A key may be a dotted path.
type overrides map[string]any

// takeConfig moves the overrides out of a call's parameters, whatever their Go type.
func takeConfig(params object) (overrides, error) {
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
