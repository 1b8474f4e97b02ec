package stenotest

import (
	"context"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"
)

// A Codex is a Codex binary that is set up to talk to a scripted model. Any
// number of processes can share one, so a thread that one of them starts can
// be resumed in the next.
type Codex struct {
	// Binary is the absolute path of the program.
	Binary string
	// Env is the whole environment for Codex, or for a program that starts it.
	Env []string
	// Home is its CODEX_HOME, which holds config.toml and the session files.
	Home string
	// Workspace is an empty folder for Codex to work in.
	Workspace string
}

// NewCodex serves model on loopback and prepares the Codex binary bin, a path
// or a name in PATH, to use it. It starts no process. When the test ends, it
// stops the server and removes the folders, which are in the user's cache
// folder because Codex does not set up a home in the temporary one.
//
// Of the test's environment only PATH is passed on. The proxy variables name
// the loopback server, which refuses and logs any request for another host.
//
// By default Codex asks for the model gpt-5.5, never retries a request, and
// runs commands without approval or sandbox. Each element of config is a line
// for config.toml, and replaces the default with the same dotted key:
//
//	`approval_policy = "on-request"`
//	`sandbox_mode = "read-only"`
//	`model_providers.stenotest.stream_max_retries = 1`
func NewCodex(t testing.TB, bin string, model *Model, config ...string) *Codex {
	t.Helper()
	bin, err := exec.LookPath(bin)
	check(t, "finding Codex", err)
	bin, err = filepath.Abs(bin)
	check(t, "finding Codex", err)

	root := scratchDir(t)
	ctx, cancel := context.WithCancel(context.Background())
	server := httptest.NewUnstartedServer(refuseProxying(t, model))
	server.Config.BaseContext = func(net.Listener) context.Context { return ctx }
	server.Start()
	t.Cleanup(func() {
		cancel() // ends held replies, which Close would wait for
		server.Close()
	})

	c := &Codex{Binary: bin, Home: filepath.Join(root, ".codex"), Workspace: filepath.Join(root, "workspace")}
	tmp := filepath.Join(root, "tmp")
	c.Env = []string{
		"PATH=" + os.Getenv("PATH"),
		"HOME=" + root,
		"TMPDIR=" + tmp,
		"CODEX_HOME=" + c.Home,
		"HTTP_PROXY=" + server.URL,
		"HTTPS_PROXY=" + server.URL,
		"NO_PROXY=127.0.0.1,::1,localhost",
	}
	for _, dir := range []string{c.Home, c.Workspace, tmp} {
		check(t, "making Codex's folders", os.Mkdir(dir, 0o700))
	}
	toml, err := configFile(server.URL, config)
	check(t, "configuring Codex", err)
	check(t, "configuring Codex", os.WriteFile(filepath.Join(c.Home, "config.toml"), []byte(toml), 0o600))
	return c
}

// AppServer returns the command "codex app-server args...", to run in the
// workspace. The caller starts it, and ends it before the test does.
func (c *Codex) AppServer(args ...string) *exec.Cmd {
	cmd := exec.Command(c.Binary, append([]string{"app-server"}, args...)...)
	cmd.Dir = c.Workspace
	cmd.Env = slices.Clone(c.Env)
	return cmd
}

// refuseProxying passes on only the requests that are meant for this server.
func refuseProxying(t testing.TB, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Host == "" {
			next.ServeHTTP(w, r)
			return
		}
		t.Logf("stenotest: refused a request for %s", r.URL.Host)
		writeError(w, http.StatusForbidden, "stenotest: only loopback can be reached")
	})
}

// scratchDir returns a new folder that lasts as long as the test. Its path has
// no symbolic links, so it reads the same in what Codex reports.
func scratchDir(t testing.TB) string {
	t.Helper()
	cache, err := os.UserCacheDir()
	check(t, "finding the cache folder", err)
	check(t, "making the cache folder", os.MkdirAll(cache, 0o700))
	dir, err := os.MkdirTemp(cache, "stenotest-")
	check(t, "making Codex's folders", err)
	t.Cleanup(func() {
		// A Codex that has just been told to end may still be writing.
		deadline := time.Now().Add(5 * time.Second)
		for err := os.RemoveAll(dir); err != nil; err = os.RemoveAll(dir) {
			if time.Now().After(deadline) {
				t.Errorf("stenotest: removing Codex's folders (is it still running?): %v", err)
				return
			}
			time.Sleep(20 * time.Millisecond)
		}
	})
	resolved, err := filepath.EvalSymlinks(dir)
	check(t, "making Codex's folders", err)
	return resolved
}

func check(t testing.TB, doing string, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("stenotest: %s: %v", doing, err)
	}
}
