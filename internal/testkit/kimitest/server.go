// Package kimitest runs real Kimi Code against a scripted model, on loopback,
// with a scrubbed environment and a home of its own.
//
// A server takes seconds to start. Start one in a parent test, and give each
// parallel subtest its own session and its own cues.
package kimitest

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/steno/steno/internal/testkit/testenv"
)

// patience bounds each wait, on a loaded machine.
const patience = 2 * time.Minute

// ModelName is the name under which the scripted model is configured.
const ModelName = "m"

const config = `default_model = %[1]q
telemetry = false

[providers.scripted]
type = "openai"
base_url = %[2]q
api_key = "unused"

[models.%[1]s]
provider = "scripted"
model = "scripted"
max_context_size = 128000
`

// A Server is a real Kimi Code server. It is killed when the test that started
// it ends, or the test binary dies.
type Server struct {
	Version string
	// Home is its KIMI_CODE_HOME.
	Home  string
	Model *Model
	// URL, PID and File, which is its lock or instance file, change at a restart.
	URL  string
	PID  int
	File string

	token string
	kill  func()
}

// Start starts a pinned version with a new home and model, and waits until it is
// healthy. Each of tables is added to its configuration file.
func Start(t testing.TB, version string, tables ...string) *Server {
	t.Helper()
	s := &Server{Version: version, Home: filepath.Join(t.TempDir(), ".kimi-code"), Model: NewModel(t)}
	if err := os.Mkdir(s.Home, 0o700); err != nil {
		t.Fatal(err)
	}
	text := fmt.Sprintf(config, ModelName, s.Model.URL) + strings.Join(tables, "\n")
	if err := os.WriteFile(filepath.Join(s.Home, "config.toml"), []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.Kill)
	s.Restart(t)
	return s
}

// Sibling starts another server with the same home and model.
func (s *Server) Sibling(t testing.TB) *Server {
	t.Helper()
	sibling := &Server{Version: s.Version, Home: s.Home, Model: s.Model}
	t.Cleanup(sibling.Kill)
	sibling.Restart(t)
	return sibling
}

// Kill ends the server as a crash would, which leaves its File behind.
func (s *Server) Kill() {
	if s.kill != nil {
		s.kill()
	}
}

// Restart kills the server if it runs, and starts it on a free port with the
// sessions that it had.
func (s *Server) Restart(t testing.TB) {
	t.Helper()
	s.Kill()
	args := []string{"web", "--no-open", "--port", "0"}
	if s.Version == testenv.LockKimi {
		args = []string{"server", "run", "--foreground", "--port", "0"}
	}
	cmd := testenv.Kimi(t, s.Version, args...)
	cmd.Dir = filepath.Dir(s.Home)
	cmd.Env = []string{
		"PATH=" + filepath.Dir(cmd.Path) + ":/usr/bin:/bin", "HOME=" + cmd.Dir, "TMPDIR=" + cmd.Dir, "KIMI_CODE_HOME=" + s.Home,
		"KIMI_DISABLE_TELEMETRY=1", "KIMI_CODE_NO_AUTO_UPDATE=1", "KIMI_CODE_MODEL_CATALOG_REFRESH_ON_START=0",
		"KIMI_CRON_CLOCK=file:" + s.cronClock(), "KIMI_CRON_NO_JITTER=1",
	}
	log, err := os.CreateTemp(cmd.Dir, "log")
	if err != nil {
		t.Fatal(err)
	}
	defer log.Close()
	cmd.Stdout = log
	cmd.Stderr = log
	ended, kill := testenv.Spawn(t, cmd)
	s.PID = cmd.Process.Pid
	s.kill = kill
	Await(t, "Kimi Code to start", func() bool {
		select {
		case <-ended:
			said, _ := os.ReadFile(log.Name())
			t.Fatalf("kimitest: Kimi Code %s ended:\n%s", s.Version, said)
		default:
		}
		return s.ready()
	})
}

// SetCronClock sets the time by which the server runs its scheduled prompts.
func (s *Server) SetCronClock(t testing.TB, now time.Time) {
	t.Helper()
	if err := os.WriteFile(s.cronClock(), fmt.Append(nil, now.UnixMilli()), 0o600); err != nil {
		t.Fatal(err)
	}
}

func (s *Server) cronClock() string { return filepath.Join(s.Home, "cron-clock") }

// ready learns the port from the server's own file, and tries it.
func (s *Server) ready() bool {
	files, _ := filepath.Glob(filepath.Join(s.Home, "server", "instances", "*.json"))
	for _, file := range append(files, filepath.Join(s.Home, "server", "lock")) {
		data, _ := os.ReadFile(file)
		if f := gjson.ParseBytes(data); f.Get("pid").Int() == int64(s.PID) && f.Get("port").Int() != 0 {
			token, _ := os.ReadFile(filepath.Join(s.Home, "server.token"))
			s.File = file
			s.URL = "http://127.0.0.1:" + f.Get("port").Raw
			s.token = strings.TrimSpace(string(token))
			_, err := s.call("GET", "/meta", nil)
			return err == nil
		}
	}
	return false
}

// Await polls another process until done reports true.
func Await(t testing.TB, what string, done func() bool) {
	t.Helper()
	tick := time.NewTicker(50 * time.Millisecond)
	defer tick.Stop()
	for start := time.Now(); !done(); <-tick.C {
		if time.Since(start) > patience {
			t.Fatalf("kimitest: gave up waiting for %s", what)
		}
	}
}
