package appserver

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/steno/steno/envelope"
)

// ResumeThread loads a stored thread. Its bill comes from Codex's running totals,
// which leave out reviews and server-side compaction.
//
// A thread that is not loaded gets back the approval policy and the sandbox that it
// last had, where Codex would give it the defaults. opts wins over either, also through
// "config" among its Params. If one cannot be restored, as a custom profile cannot,
// the thread is resumed all the same and gets a warning note, which a closed gate
// drops. A granular policy is restored only with the experimental API.
func (c *Conn) ResumeThread(ctx context.Context, id string, opts *ThreadOptions) (*Thread, error) {
	named, params := orZero(opts).params(), object{"threadId": id}
	config, err := takeConfig(named)
	if err != nil {
		return nil, err
	}
	ownSandbox := named["sandbox"] != nil || named["permissions"] != nil ||
		config.sets("sandbox_mode", "sandbox_workspace_write", "permissions", "default_permissions")
	ownPolicy := named["approvalPolicy"] != nil || config.sets("approval_policy")
	last, unknown := c.storedPermissions(ctx, id)
	if last != nil {
		if _, plain := last.ApprovalPolicy.(string); (plain || c.experimental) && !ownPolicy {
			params["approvalPolicy"] = last.ApprovalPolicy
		}
		if !config.sets("approvals_reviewer") {
			params["approvalsReviewer"] = last.ApprovalsReviewer
		}
		if unknown == nil && !ownSandbox {
			params["cwd"] = last.Cwd // which the sandbox is laid around
			last.addSandbox(params, config)
			if named["cwd"] == nil && c.experimental {
				params["runtimeWorkspaceRoots"] = last.RuntimeWorkspaceRoots
			}
		}
	}
	if len(config) > 0 {
		params["config"] = config
	}
	thread, err := c.loadThread(ctx, "thread/resume", params, named)
	if err == nil && unknown != nil && (!ownSandbox || last == nil && !ownPolicy) {
		err = c.rec.Append(ctx, envelope.Envelope{
			Kind: envelope.SystemNote, ThreadID: thread.id, Time: time.Now().UTC(), Note: envelope.NoteWarning,
			Text: fmt.Sprintf("The thread was resumed with Codex's configuration, which may allow more than it had: %v.", unknown),
		})
	}
	if err != nil {
		return nil, err
	}
	return thread, nil
}

// storedPermissions returns what a thread that is not loaded last had, and nil for one
// that is. With an error, it returns at most the approval policy and its reviewer.
func (c *Conn) storedPermissions(ctx context.Context, id string) (*permissions, error) {
	thread, _, err := readThread(ctx, c.Call, id)
	if err != nil || thread.Status.Type != notLoaded {
		return nil, err
	}
	var file []byte
	if c.shared {
		file, err = c.fetchRollout(ctx, thread.Path)
	} else {
		// Not through Codex: a response too long to read would count as lost traffic.
		file, err = os.ReadFile(thread.Path)
	}
	if err != nil {
		return nil, err
	}
	last, err := lastPermissions(file)
	if last.ApprovalPolicy == nil {
		return nil, err
	}
	return &last, err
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
