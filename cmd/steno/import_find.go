package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/steno/steno/internal/codex"
	"github.com/steno/steno/rollout"
)

var jsonLines = regexp.MustCompile(`\.jsonl(\.gz|\.zst)?$`)

// findRollouts returns the files that paths name or hold, and what is wrong with
// the paths that give none. No paths mean Codex's home.
func findRollouts(paths []string) (files []string, problems []error) {
	if len(paths) == 0 {
		home, err := codex.Home()
		if err != nil {
			return nil, []error{fmt.Errorf("%w (set $CODEX_HOME, or name a PATH)", err)}
		}
		if files, problems = searchHome(home); len(files)+len(problems) == 0 {
			problems = []error{fmt.Errorf("there are no rollouts in %s (set $CODEX_HOME, or name a PATH)", home)}
		}
		return files, problems
	}
	for _, path := range paths {
		info, err := os.Stat(path)
		if cause, ok := errors.AsType[*fs.PathError](err); ok && path != "-" {
			problems = append(problems, fmt.Errorf("%s: %w", path, cause.Err))
			continue
		}
		if path == "-" || !info.IsDir() {
			files = append(files, path)
			continue
		}
		found, failed := searchHome(path)
		if len(found)+len(failed) == 0 {
			found, failed = search(path)
		}
		if len(found)+len(failed) == 0 {
			failed = []error{fmt.Errorf("%s: is a folder with no rollouts (they are named rollout-*.jsonl)", path)}
		}
		files, problems = append(files, found...), append(problems, failed...)
	}
	slices.Sort(files)
	return slices.Compact(files), problems
}

func searchHome(home string) (files []string, problems []error) {
	for _, name := range []string{"sessions", "archived_sessions"} {
		folder := filepath.Join(home, name)
		if _, err := os.Lstat(folder); !errors.Is(err, fs.ErrNotExist) {
			found, failed := search(folder)
			files, problems = append(files, found...), append(problems, failed...)
		}
	}
	return files, problems
}

// search returns the JSON Lines files under folder that are named as rollouts or,
// if there are none, as after renaming, all but Codex's own other ones.
func search(folder string) (files []string, problems []error) {
	var others []string
	for path, err := range rollout.Find(folder) {
		name := filepath.Base(path)
		named := jsonLines.MatchString(name) && !strings.HasPrefix(name, ".")
		switch {
		case errors.Is(err, rollout.ErrNotRegular) && !named:
		case err != nil:
			problems = append(problems, err)
		case !named:
		case strings.Contains(name, "rollout"):
			files = append(files, path)
		case name != "history.jsonl" && name != "session_index.jsonl":
			others = append(others, path)
		}
	}
	if files == nil {
		return others, problems
	}
	return files, problems
}
