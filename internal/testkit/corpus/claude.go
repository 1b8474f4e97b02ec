package corpus

import (
	"path/filepath"
	"testing"
)

// AllClaude returns every recording of Claude Code, sorted by name.
func AllClaude(t testing.TB) (all []Recording) {
	t.Helper()
	folders, err := filepath.Glob(filepath.Join(Dir(t), "claude", "*", "*"))
	if err != nil || len(folders) == 0 {
		t.Fatalf("found no recording of Claude Code: %v", err)
	}
	for _, folder := range folders {
		all = append(all, GetClaude(t, filepath.Base(filepath.Dir(folder))+"/"+filepath.Base(folder)))
	}
	return all
}

// GetClaude returns the recording of Claude Code with a name such as "2.1.358/hello".
func GetClaude(t testing.TB, name string) Recording {
	t.Helper()
	folder := filepath.Join(Dir(t), "claude", name)
	return Recording{
		Name:       name,
		StreamPath: existing(filepath.Join(folder, "stream.jsonl")),
		Projects:   filepath.Join(folder, "projects"),
		truthPath:  filepath.Join(folder, "truth.json"),
	}
}
