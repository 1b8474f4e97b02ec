package claude

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

var (
	originURL   = regexp.MustCompile(`(?m)^\[remote "origin"\][^\[]*?^\s*url\s*=\s*(\S+)`)
	credentials = regexp.MustCompile(`://.*@`)
)

// gitOrigin returns the URL of the origin of the checkout that a folder is in, without credentials,
// or "". Claude Code does not write it down, so this is the folder's at the time of reading.
func gitOrigin(folder string) string {
	if info, err := os.Stat(folder); err != nil || !info.IsDir() || !filepath.IsAbs(folder) {
		return ""
	}
	for {
		git := filepath.Join(folder, ".git")
		if _, err := os.Stat(git); err == nil {
			// In a worktree or a submodule, .git is a file that names the real folder.
			git = follow(git, folder, git, "gitdir:")
			git = follow(git, git, filepath.Join(git, "commondir"), "")
			config, _ := readSmall(filepath.Join(git, "config"), 1<<20)
			if found := originURL.FindStringSubmatch(config); found != nil {
				return credentials.ReplaceAllString(strings.Trim(found[1], `"`), "://")
			}
			return ""
		}
		if folder == filepath.Dir(folder) {
			return ""
		}
		folder = filepath.Dir(folder)
	}
}

// follow returns the path that a file names after a prefix, from base, or else otherwise.
func follow(otherwise, base, file, prefix string) string {
	text, err := readSmall(file, 4096)
	if err != nil {
		return otherwise
	}
	path := strings.TrimSpace(strings.TrimPrefix(text, prefix))
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(base, path)
}
