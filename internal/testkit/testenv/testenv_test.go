package testenv

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

func TestCodexIsThePinnedVersion(t *testing.T) {
	EachCodex(t, func(t *testing.T, version, bin string) {
		for _, bin := range []string{bin, CodexLauncher(t, version)} {
			cmd := exec.Command(bin, "--version")
			cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir()}
			out, err := cmd.Output()
			if got := strings.TrimSpace(string(out)); err != nil || got != "codex-cli "+version {
				t.Errorf("%s --version = %q, %v", bin, got, err)
			}
		}
	})
}

func TestMakefileInstallsThePinnedVersions(t *testing.T) {
	makefile, err := os.ReadFile(filepath.Join(Root(t), "Makefile"))
	if err != nil {
		t.Fatal(err)
	}
	if want := ":= " + OldCodex + " " + NewCodex + "\n"; !strings.Contains(string(makefile), want) {
		t.Errorf("the Makefile lacks %q", want)
	}
}

// An endSpy reports how a test is ended.
type endSpy struct {
	testing.TB
	end chan string
}

func (s endSpy) Fatal(...any) { s.end <- "fail"; runtime.Goexit() }
func (s endSpy) Skip(...any)  { s.end <- "skip"; runtime.Goexit() }

func TestMissingToolSkipsOrFails(t *testing.T) {
	Slow(t) // under -short, Codex skips before it looks
	for integration, want := range map[string]string{"": "skip", "1": "fail"} {
		t.Setenv("STENO_INTEGRATION", integration)
		spy := endSpy{t, make(chan string)}
		go func() { spy.end <- "found " + Codex(spy, "0.0.0") }()
		if got := <-spy.end; got != want {
			t.Errorf("STENO_INTEGRATION=%q: got %s, want %s", integration, got, want)
		}
	}
}

func TestBuild(t *testing.T) {
	dir := t.TempDir()
	source, out := filepath.Join(dir, "main.go"), filepath.Join(dir, "bin", "hello")
	compile := func(body string) error {
		if err := os.WriteFile(source, []byte("package main\nfunc main() {"+body+"}\n"), 0o600); err != nil {
			t.Fatal(err)
		}
		return build(dir, source, out)
	}
	if err := compile(`print("hello")`); err != nil {
		t.Fatal(err)
	}
	if got, err := exec.Command(out).CombinedOutput(); err != nil || string(got) != "hello" {
		t.Errorf("the program gives %q, %v", got, err)
	}
	if err := compile("nothing()"); err == nil || !strings.Contains(err.Error(), "undefined: nothing") {
		t.Errorf("error = %v, want the compiler's message", err)
	}
}
