package schema

import (
	"bytes"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/steno/steno/internal/testkit/testenv"
)

func TestThePinnedSchemasAreWhatCodexGenerates(t *testing.T) {
	testenv.EachCodex(t, func(t *testing.T, version, bin string) {
		t.Parallel()
		out := must(generate(t.Context(), bin, t.TempDir(), "--experimental"))
		if !bytes.Equal(must(os.ReadFile(filepath.Join(out, bundleFile))), pinned(version)) {
			t.Errorf(`%s differs from what Codex generates; run "make schemas"`, pinnedDir(version))
		}
		if diff := cmp.Diff(must(Check(os.DirFS(pinnedDir(version)))), must(CheckCodex(t.Context(), bin))); diff != "" {
			t.Errorf("reports (-pinned +generated):\n%s", diff)
		}
	})
}

func TestASchemaWithoutItsExperimentalPartsOrItsBundle(t *testing.T) {
	testenv.EachCodex(t, func(t *testing.T, version, bin string) {
		t.Parallel()
		out := must(generate(t.Context(), bin, t.TempDir()))
		report := must(Check(os.DirFS(out)))
		if found := lines(report.Breaking, report.New); found != nil {
			t.Errorf("found %q", found)
		}
		for subject, why := range excuses {
			lacked := why == experimental || why == stabilized && version == testenv.OldCodex
			if lacked && !slices.ContainsFunc(report.Unchecked, func(f Finding) bool { return f.subject() == subject }) {
				t.Errorf("%s is not reported as unchecked", subject)
			}
		}
		if err := os.Remove(filepath.Join(out, bundleFile)); err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(report, must(Check(os.DirFS(out)))); diff != "" {
			t.Errorf("reports (-with the bundle +without):\n%s", diff)
		}
	})
}

func TestARenameInEitherCopyOfADefinitionCounts(t *testing.T) {
	bin := testenv.Codex(t, testenv.NewCodex)
	for _, name := range []string{bundleFile, "ServerNotification.json"} {
		out := must(generate(t.Context(), bin, t.TempDir()))
		file := filepath.Join(out, name)
		if err := os.WriteFile(file, bytes.ReplaceAll(must(os.ReadFile(file)), []byte("aggregatedOutput"), []byte("output")), 0o600); err != nil {
			t.Fatal(err)
		}
		if got := must(Check(os.DirFS(out))).Breaking; len(got) != 1 || got[0].Field != "aggregatedOutput" {
			t.Errorf("%s: breaking: %v", name, got)
		}
	}
}

func TestCodexSeesNothingOfTheCallers(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the stand-in is a shell script")
	}
	dir := t.TempDir()
	bin := filepath.Join(dir, "codex")
	if err := os.WriteFile(bin, []byte("#!/bin/sh\necho \"key=$OPENAI_API_KEY; home=$CODEX_HOME\"; exit 3\n"), 0o700); err != nil {
		t.Fatal(err)
	}
	t.Setenv("OPENAI_API_KEY", "secret")
	t.Setenv("TMPDIR", dir)
	_, err := CheckCodex(t.Context(), bin)
	if want := "exit status 3: key=; home=" + filepath.Join(dir, "steno-schema-"); err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want an error with %q", err, want)
	}
	if left := must(os.ReadDir(dir)); len(left) != 1 {
		t.Errorf("the scratch home is left: %v", left)
	}
}
