package rollout

import (
	"cmp"

	"github.com/tidwall/gjson"
)

// settings are what the thread runs with. Each is "" while the file has not named it.
type settings struct {
	model, cwd, effort, tier string
}

// after returns the settings as the row r leaves them.
func (s settings) after(r *row) settings {
	switch p := &r.Payload; r.kind() {
	case "turn_context":
		s.model = cmp.Or(p.Model, s.model)
		s.cwd = cmp.Or(p.Cwd, s.cwd)
		s.effort = p.Effort
	case "thread_settings_applied":
		s.tier = cmp.Or(p.Settings.Tier, "default")
	}
	return s
}

func (th *thread) settingsApplied(r *row) { th.use(th.after(r)) }

func (th *thread) useModel(model string) {
	next := th.settings
	next.model = cmp.Or(model, next.model)
	th.use(next)
}

func (th *thread) use(next settings) {
	if next == th.settings {
		return
	}
	th.settings = next
	if th.announced {
		stated := object{}.text("model", next.model).text("cwd", next.cwd).text("effort", next.effort).text("serviceTier", next.tier)
		th.notify("thread/settings/updated", th.in("").with("threadSettings", stated))
	}
}

// describe returns what a session_meta says of its thread, as the app-server has it.
func describe(meta *row) object {
	body := meta.body()
	git := body.Get("git")
	gitInfo := object{}.text("originUrl", git.Get("repository_url").Str).
		text("branch", git.Get("branch").Str).text("sha", git.Get("commit_hash").Str)
	role := cmp.Or(body.Get("agent_role").Str, gjson.Get(string(meta.Payload.Source), "subagent.thread_spawn.agent_role").Str)
	return object{}.text("id", meta.Payload.ID).text("modelProvider", body.Get("model_provider").Str).
		text("agentRole", role).with("gitInfo", gitInfo)
}
