package stenotest_test

import (
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/steno/steno/internal/testkit/testenv"
	"github.com/steno/steno/stenotest"
)

// A logSpy keeps what is given to Logf.
type logSpy struct {
	testing.TB
	mu    sync.Mutex
	lines []string
}

func (s *logSpy) Logf(format string, args ...any) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.lines = append(s.lines, fmt.Sprintf(format, args...))
}

func TestCodexKeepsToItself(t *testing.T) {
	t.Setenv("STENOTEST_SECRET", "leaked")
	testenv.EachCodex(t, func(t *testing.T, version, _ string) {
		var (
			spy   logSpy
			codex *stenotest.Codex
		)
		if !t.Run("launcher", func(t *testing.T) {
			spy.TB = t
			model := stenotest.Script(
				stenotest.Reply{stenotest.Run(`echo "<$STENOTEST_SECRET|$CODEX_HOME|$PWD>"`)},
				stenotest.Reply{stenotest.Say("Done.")},
			)
			codex = stenotest.NewCodex(&spy, testenv.CodexLauncher(t, version), model)
			c := start(t, codex, object{})
			c.begin("Look around.")
			c.finish("completed")
			contains(t, "output", model.Requests()[1].Results[0], "<|"+codex.Home+"|"+codex.Workspace+">")
		}) || codex == nil {
			return
		}
		equal(t, "requests for other hosts", spy.lines, nil)
		for _, dir := range []string{codex.Home, codex.Workspace} {
			if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) {
				t.Errorf("%s outlives the test: %v", dir, err)
			}
		}
	})
}

func TestProxyRefusesAndLogs(t *testing.T) {
	spy := &logSpy{TB: t}
	model := stenotest.Script()
	var proxy *url.URL
	for _, v := range stenotest.NewCodex(spy, os.Args[0], model).Env {
		if address, ok := strings.CutPrefix(v, "HTTPS_PROXY="); ok {
			var err error
			proxy, err = url.Parse(address)
			must(t, err)
		}
	}
	transport := &http.Transport{Proxy: http.ProxyURL(proxy), DisableKeepAlives: true}
	response, err := (&http.Client{Transport: transport}).Post(proxy.String()+"/v1/responses", "", strings.NewReader("{}"))
	must(t, err)
	defer response.Body.Close()

	equal(t, "status", response.StatusCode, http.StatusForbidden)
	equal(t, "requests", len(model.Requests()), 0)
	spy.mu.Lock()
	defer spy.mu.Unlock()
	equal(t, "log", spy.lines, []string{"stenotest: refused a request for " + proxy.Host})
}
