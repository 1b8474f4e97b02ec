package feed_test

import (
	"bufio"
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"
	"github.com/tidwall/gjson"

	"github.com/steno/steno/internal/testkit/testenv"
)

// firefoxSettings keep it from reaching anything by name.
const firefoxSettings = `user_pref("network.dns.disabled", true);
user_pref("network.proxy.type", 0);
user_pref("network.trr.mode", 5);
user_pref("network.captive-portal-service.enabled", false);
user_pref("network.connectivity-service.enabled", false);
`

// A firefox is driven by WebDriver BiDi, which it speaks without a driver's program.
type firefox struct {
	t      testing.TB
	conn   *websocket.Conn
	page   string
	lastID int64
}

type object = map[string]any

func newFirefoxTab(t testing.TB) *tab {
	t.Helper()
	binary := testenv.Firefox(t)
	home := t.TempDir()
	check(t, os.WriteFile(filepath.Join(home, "user.js"), []byte(firefoxSettings), 0o600))
	ctx, kill := context.WithTimeout(context.Background(), 10*time.Minute)
	cmd := exec.CommandContext(ctx, binary, "--headless", "--no-remote", "--profile", home, "--remote-debugging-port", "0", "about:blank")
	cmd.Env = []string{"HOME=" + home, "PATH=" + os.Getenv("PATH"), "TZ=" + os.Getenv("TZ")}
	stderr, err := cmd.StderrPipe()
	check(t, err)
	check(t, cmd.Start())
	t.Cleanup(func() {
		defer time.AfterFunc(10*time.Second, kill).Stop()
		_, _ = io.Copy(io.Discard, stderr) // until its children have gone too
		_ = cmd.Wait()
		kill()
	})
	address := ""
	for lines := bufio.NewScanner(stderr); address == "" && lines.Scan(); {
		_, address, _ = strings.Cut(lines.Text(), "WebDriver BiDi listening on ")
	}
	f := &firefox{t: t}
	f.conn, _, err = websocket.Dial(ctx, address+"/session", nil)
	check(t, err)
	f.conn.SetReadLimit(-1)
	t.Cleanup(func() {
		f.call("browser.close", object{})
		_ = f.conn.CloseNow()
	})
	f.call("session.new", object{"capabilities": object{}})
	f.call("session.subscribe", object{"events": []string{"log.entryAdded"}})
	f.page = f.call("browsingContext.create", object{"type": "tab"}).Get("context").Str
	return &tab{t, f}
}

func (f *firefox) call(method string, params object) gjson.Result {
	f.t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Minute)
	defer cancel()
	f.lastID++
	check(f.t, wsjson.Write(ctx, f.conn, object{"id": f.lastID, "method": method, "params": params}))
	for {
		_, data, err := f.conn.Read(ctx)
		check(f.t, err)
		switch m := gjson.ParseBytes(data); {
		case m.Get("type").Str == "error":
			f.t.Fatalf("%s: %s", method, m.Get("message"))
		case m.Get("id").Int() == f.lastID:
			return m.Get("result")
		case m.Get("params.level").Str == "error":
			f.t.Errorf("console: %s", m.Get("params.text"))
		}
	}
}

func (f *firefox) navigate(url string) {
	f.call("browsingContext.navigate", object{"context": f.page, "url": url, "wait": "complete"})
}

func (f *firefox) evaluate(expression string) (string, error) {
	result := f.call("script.evaluate", object{"expression": expression, "target": object{"context": f.page}, "awaitPromise": true})
	if thrown := result.Get("exceptionDetails.text"); thrown.Exists() {
		return "", errors.New(thrown.Str)
	}
	return result.Get("result.value").Str, nil
}

func (f *firefox) press(keys string) {
	named := map[string]string{keyTab: "\ue004", keyEnter: "\ue006", keyEscape: "\ue00c"}
	var actions []object
	for key := range strings.SplitSeq(keys, "") {
		key = cmp.Or(named[key], key)
		actions = append(actions, object{"type": "keyDown", "value": key}, object{"type": "keyUp", "value": key})
	}
	f.call("input.performActions", object{"context": f.page, "actions": []object{{"type": "key", "id": "keyboard", "actions": actions}}})
}

func (f *firefox) resize(width, height int, scale float64) {
	f.call("browsingContext.setViewport", object{"context": f.page, "viewport": object{"width": width, "height": height}, "devicePixelRatio": scale})
}

func (f *firefox) screenshot() []byte {
	png, err := base64.StdEncoding.DecodeString(f.call("browsingContext.captureScreenshot", object{"context": f.page}).Get("data").Str)
	check(f.t, err)
	return png
}
