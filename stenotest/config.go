package stenotest

import (
	"fmt"
	"slices"
	"strings"
)

// configFile returns a config.toml for a model at url: the defaults whose keys
// extra does not set, and then extra.
func configFile(url string, extra []string) (string, error) {
	lines := []string{
		// Later models call their tools from JavaScript, which Run and Patch do not write.
		`model = "gpt-5.5"`,
		`model_provider = "stenotest"`,
		`model_providers.stenotest.name = "stenotest"`,
		fmt.Sprintf(`model_providers.stenotest.base_url = "%s/v1"`, url),
		`model_providers.stenotest.wire_api = "responses"`,

		// A retry would take the script's next reply.
		`model_providers.stenotest.request_max_retries = 0`,
		`model_providers.stenotest.stream_max_retries = 0`,

		// The commands are the test's own, and many containers cannot run the sandbox.
		`approval_policy = "never"`,
		`sandbox_mode = "danger-full-access"`,
		`tools.update_plan.enabled = true`,

		// These need the network.
		`analytics.enabled = false`,
		`check_for_update_on_startup = false`,
		`features.apps = false`,
		`features.plugins = false`,
		`features.remote_plugin = false`,

		// These run the machine's shell profile, so results would vary with it.
		`allow_login_shell = false`,
		`features.shell_snapshot = false`,
	}
	inTable := false
	for line := range strings.Lines(strings.Join(extra, "\n")) {
		if header, ok := strings.CutPrefix(strings.TrimSpace(line), "["); ok {
			inTable = true
			table, _, _ := strings.Cut(header, "]")
			if slices.ContainsFunc(lines, func(l string) bool { return strings.HasPrefix(l, table+".") }) {
				return "", fmt.Errorf("TOML cannot reopen the table [%s] of the defaults; write %[1]s.KEY = VALUE", table)
			}
		} else if !inTable {
			lines = slices.DeleteFunc(lines, func(l string) bool { return configKey(l) == configKey(line) })
		}
	}
	return strings.Join(append(lines, extra...), "\n") + "\n", nil
}

func configKey(line string) string {
	key, _, _ := strings.Cut(line, "=")
	return strings.TrimSpace(key)
}
