package appserver_test

import (
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/steno/steno"
	"github.com/steno/steno/appserver"
	"github.com/steno/steno/envelope"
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
	resumes := func(p *post, thread *appserver.Thread, opts *appserver.ThreadOptions, want string, warnings int) {
		p.unload(thread)
		_, err := p.ResumeThread(p.ctx, thread.ID(), opts)
		p.ok(err)
		if got := p.settings(thread); !strings.Contains(got, want) {
			p.t.Errorf("got the settings %s, want %s", got, want)
		}
		notes := p.finish().where(func(e envelope.Envelope) bool { return strings.Contains(e.Text, "may allow more") })
		if len(notes) != warnings {
			p.t.Errorf("the warnings are %+v", notes)
		}
	}
	configured := func(config fields) *appserver.ThreadOptions {
		return &appserver.ThreadOptions{Params: fields{"config": config}}
	}
	eachCase(t, map[string]func(*post){
		"a workspace with options": func(p *post) {
			thread := p.changed(fields{"type": "workspaceWrite", "writableRoots": []string{p.t.TempDir()}, "excludeSlashTmp": true})
			resumes(p, thread, nil, p.settings(thread), 0)
		},
		"the caller names a sandbox": func(p *post) {
			resumes(p, p.changed(fields{"type": "dangerFullAccess"}), &appserver.ThreadOptions{Sandbox: "read-only"}, `"untrusted","user",{"type":"readOnly"`, 0)
		},
		"the caller names a folder": func(p *post) {
			cwd := p.t.TempDir()
			resumes(p, p.changed(fields{"type": "workspaceWrite"}), &appserver.ThreadOptions{Cwd: cwd}, `"workspaceWrite","writableRoots":[]`, 0)
		},
		"the caller configures something else": func(p *post) {
			thread := p.changed(fields{"type": "workspaceWrite", "excludeSlashTmp": true})
			resumes(p, thread, configured(fields{"hide_agent_reasoning": true}), p.settings(thread), 0)
		},
		"the caller configures a sandbox": func(p *post) {
			resumes(p, p.changed(fields{"type": "dangerFullAccess"}), configured(fields{"sandbox_mode": "read-only"}), `"untrusted","user",{"type":"readOnly"`, 0)
		},
		"the caller configures a policy": func(p *post) {
			thread := p.used(fields{"approvalPolicy": "never", "sandbox": "read-only"})
			resumes(p, thread, configured(fields{"approval_policy": "on-request"}), `"on-request","user",{"type":"readOnly"`, 0)
		},
		"a policy that Codex has retired": func(p *post) {
			thread := p.used(fields{"approvalPolicy": "untrusted", "sandbox": "read-only"})
			p.rewrite(thread, func(file string) string { return strings.ReplaceAll(file, `"untrusted"`, `"on-failure"`) })
			resumes(p, thread, nil, `"on-request","user",{"type":"readOnly"`, 0)
		},
		"a granular policy, without the experimental API": func(p *post) {
			policy := fields{"granular": fields{"mcp_elicitations": true, "rules": false, "sandbox_approval": true}}
			thread := p.used(fields{"approvalPolicy": policy, "sandbox": "read-only"})
			p.unload(thread)
			plain, err := appserver.Dial(p.ctx, steno.New(nil, nil), p.url, nil)
			p.ok(err)
			_, err = plain.ResumeThread(p.ctx, thread.ID(), nil)
			p.ok(errors.Join(err, plain.Close(p.ctx)))
			if got := p.settings(thread); !strings.Contains(got, "readOnly") {
				p.t.Errorf("got the settings %s", got)
			}
		},
		"a policy that is unknown, and the caller names a sandbox": func(p *post) {
			resumes(p, p.damaged(), &appserver.ThreadOptions{Sandbox: "read-only"}, "readOnly", 1)
		},
		"a policy that is unknown, and the caller names both": func(p *post) {
			resumes(p, p.damaged(), &appserver.ThreadOptions{Sandbox: "read-only", ApprovalPolicy: "untrusted"}, "untrusted", 0)
		},
		"a sandbox that cannot be asked for": func(p *post) {
			resumes(p, p.changed(fields{"type": "externalSandbox"}), nil, "untrusted", 1)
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
