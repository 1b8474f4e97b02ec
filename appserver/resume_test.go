package appserver_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/steno/steno"
	"github.com/steno/steno/appserver"
	st "github.com/steno/steno/stenotest"
)

// rewrite unloads a thread and changes its rollout.
func (p *post) rewrite(thread *appserver.Thread, change func(file string) string) {
	p.unload(thread)
	path := p.ask("thread/read", fields{"threadId": thread.ID()}).Get("thread.path").Str
	file, err := os.ReadFile(path)
	p.ok(err)
	p.ok(os.WriteFile(path, []byte(change(string(file))), 0o600))
}

// damaged returns a thread whose rollout ends in half a row.
func (p *post) damaged() *appserver.Thread {
	thread := p.used(fields{"approvalPolicy": "untrusted"})
	p.rewrite(thread, func(file string) string { return file + `{"timestamp":` + "\n" })
	return thread
}

func TestResumeRestoresAThreadsPermissions(t *testing.T) {
	resumes := func(p *post, thread *appserver.Thread, opts *appserver.ThreadOptions, want string) {
		p.unload(thread)
		_, err := p.ResumeThread(p.ctx, thread.ID(), opts)
		p.ok(err)
		if got := p.settings(thread); !strings.Contains(got, want) {
			p.t.Errorf("got the settings %s, want %s", got, want)
		}
	}
	refuses := func(p *post, thread *appserver.Thread, opts *appserver.ThreadOptions) {
		p.unload(thread)
		_, err := p.ResumeThread(p.ctx, thread.ID(), opts)
		p.is(err, appserver.ErrPermissions)
		_, err = p.ForkThread(p.ctx, thread.ID(), opts)
		p.is(err, appserver.ErrPermissions)
		if strings.Contains(p.ask("thread/loaded/list", fields{}).Raw, thread.ID()) {
			p.t.Error("the thread was loaded")
		}
	}
	configured := func(config fields) *appserver.ThreadOptions {
		return &appserver.ThreadOptions{Params: fields{"config": config}}
	}
	eachCase(t, map[string]func(*post){
		"a workspace with options": func(p *post) {
			thread := p.changed(fields{"type": "workspaceWrite", "writableRoots": []string{p.t.TempDir()}, "excludeSlashTmp": true})
			resumes(p, thread, nil, p.settings(thread))
		},
		"the caller names a sandbox": func(p *post) {
			resumes(p, p.changed(fields{"type": "dangerFullAccess"}), &appserver.ThreadOptions{Sandbox: "read-only"}, `"untrusted","user",{"type":"readOnly"`)
		},
		"the caller names a folder": func(p *post) {
			cwd := p.t.TempDir()
			resumes(p, p.changed(fields{"type": "workspaceWrite"}), &appserver.ThreadOptions{Cwd: cwd}, `"workspaceWrite","writableRoots":[]`)
		},
		"the caller configures something else": func(p *post) {
			thread := p.changed(fields{"type": "workspaceWrite", "excludeSlashTmp": true})
			resumes(p, thread, configured(fields{"hide_agent_reasoning": true}), p.settings(thread))
		},
		"the caller configures a sandbox": func(p *post) {
			resumes(p, p.changed(fields{"type": "dangerFullAccess"}), configured(fields{"sandbox_mode": "read-only"}), `"untrusted","user",{"type":"readOnly"`)
		},
		"the caller configures a policy": func(p *post) {
			thread := p.used(fields{"approvalPolicy": "never", "sandbox": "read-only"})
			resumes(p, thread, configured(fields{"approval_policy": "on-request"}), `"on-request","user",{"type":"readOnly"`)
		},
		"a policy that Codex has retired": func(p *post) {
			thread := p.used(fields{"approvalPolicy": "untrusted", "sandbox": "read-only"})
			p.rewrite(thread, func(file string) string { return strings.ReplaceAll(file, `"untrusted"`, `"on-failure"`) })
			resumes(p, thread, nil, `"on-request","user",{"type":"readOnly"`)
		},
		"a granular policy, without the experimental API": func(p *post) {
			policy := fields{"granular": fields{"mcp_elicitations": true, "rules": false, "sandbox_approval": true}}
			thread := p.used(fields{"approvalPolicy": policy, "sandbox": "read-only"})
			p.unload(thread)
			plain, err := appserver.Dial(p.ctx, steno.New(nil, nil), p.url, nil)
			p.ok(err)
			_, err = plain.ResumeThread(p.ctx, thread.ID(), nil)
			p.is(errors.Join(err, plain.Close(p.ctx)), appserver.ErrPermissions)
		},
		"a policy that is unknown, and the caller names a sandbox": func(p *post) {
			refuses(p, p.damaged(), &appserver.ThreadOptions{Sandbox: "read-only"})
		},
		"a policy that is unknown, and the caller names both": func(p *post) {
			resumes(p, p.damaged(), &appserver.ThreadOptions{Sandbox: "read-only", ApprovalPolicy: "untrusted"}, "untrusted")
		},
		"a sandbox that cannot be asked for": func(p *post) {
			refuses(p, p.changed(fields{"type": "externalSandbox"}), nil)
		},
		"the caller configures an option of another sandbox": func(p *post) {
			resumes(p, p.changed(fields{"type": "readOnly"}), configured(fields{"sandbox_workspace_write.network_access": false}), "readOnly")
		},
		"a loaded thread, and the caller names a model": func(p *post) {
			thread := p.used(fields{"approvalPolicy": "untrusted", "sandbox": "workspace-write"})
			p.ask("thread/unsubscribe", fields{"threadId": thread.ID()})
			_, err := p.ResumeThread(p.ctx, thread.ID(), &appserver.ThreadOptions{Model: "gpt-5.4"})
			p.ok(err)
			if got := p.settings(thread); !strings.Contains(got, `"untrusted","user",{"type":"workspaceWrite"`) {
				p.t.Errorf("got the settings %s", got)
			}
		},
		"a fork": func(p *post) {
			thread := p.used(fields{"approvalPolicy": "untrusted", "sandbox": "workspace-write"})
			fork, err := p.ForkThread(p.ctx, thread.ID(), nil)
			p.ok(err)
			if got, want := p.settings(fork), p.settings(thread); got != want {
				p.t.Errorf("got the settings %s, want %s", got, want)
			}
		},
	})
}

func TestASpawnedCodexResumesAThreadAsTightAsItWas(t *testing.T) {
	eachCodex(t, func(t *testing.T, bin string) {
		codex := st.NewCodex(t, bin, echoing())
		first := spawn(t, codex, setup{})
		thread := first.thread(&appserver.ThreadOptions{Sandbox: "read-only", ApprovalPolicy: "untrusted"})
		first.run(thread, "One.")
		want := first.settings(thread)
		first.finish()

		s := spawn(t, codex, setup{gateOff: true}) // and so without the experimental API
		_, err := s.ResumeThread(s.ctx, thread.ID(), nil)
		s.ok(err)
		if got := s.settings(thread); got != want {
			t.Errorf("got the settings %s, want %s", got, want)
		}
	})
}

func TestACustomProfileIsRestoredAndNeverWidened(t *testing.T) {
	eachCodex(t, func(t *testing.T, bin string) {
		p := newPost(t, bin)
		configFile := filepath.Join(p.codex.Home, "config.toml")
		configure := func(format string, args ...any) {
			text, err := os.ReadFile(configFile)
			p.ok(err)
			p.ok(os.WriteFile(configFile, fmt.Appendf(text, format, args...), 0o600))
		}
		// rules returns the sandbox that Codex lays around the next turn.
		rules := func(thread *appserver.Thread) (last string) {
			p.run(thread, "Go on.")
			p.rewrite(thread, func(file string) string {
				last = gjson.Get(file, `..#(type=="turn_context")#.payload.permission_profile|@reverse|0`).Raw
				return file
			})
			return last
		}
		hidden := t.TempDir()
		configure("\n[permissions.mine.filesystem]\n%q = 'read'\n%q = 'write'\n%q = 'none'\n", ":root", p.codex.Workspace, hidden)
		thread := p.thread(&appserver.ThreadOptions{Params: fields{"permissions": "mine"}})
		want := rules(thread)
		if !strings.Contains(want, hidden) {
			t.Fatalf("the profile is %s", want)
		}
		for _, load := range []func(context.Context, string, *appserver.ThreadOptions) (*appserver.Thread, error){p.ResumeThread, p.ResumeThread, p.ForkThread} {
			loaded, err := load(p.ctx, thread.ID(), nil)
			p.ok(err)
			if got := rules(loaded); got != want {
				t.Errorf("got the profile %s, want %s", got, want)
			}
		}

		added := t.TempDir()
		configure("%q = 'write'\n", added)
		if _, err := p.ResumeThread(p.ctx, thread.ID(), nil); err != nil {
			p.is(err, appserver.ErrPermissions)
		}
		if got := p.settings(thread); strings.Contains(got, added) {
			t.Errorf("got the settings %s", got)
		}
	})
}
