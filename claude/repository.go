package claude

import (
	"cmp"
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
			git = cmp.Or(pathIn(git), git)
			git = cmp.Or(pathIn(filepath.Join(git, "commondir")), git)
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

// pathIn returns the path that one of git's files names, or "" if it is no such file.
func pathIn(file string) string {
	text, err := readSmall(file, 4096)
	if err != nil {
		return ""
	}
	path := strings.TrimSpace(strings.TrimPrefix(text, "gitdir:"))
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(filepath.Dir(file), path)
}
