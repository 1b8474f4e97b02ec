//go:build unix

package appserver_test

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/tidwall/gjson"

	"github.com/steno/steno"
	"github.com/steno/steno/appserver"
	"github.com/steno/steno/internal/capture"
	st "github.com/steno/steno/stenotest"
)

// readable returns a capture, then the text of its deltas, and then its files.
func readable(file string) string {
	var deltas, files string
	for line := range strings.Lines(file) {
		message := gjson.Get(line, "msg")
		output, _ := base64.StdEncoding.DecodeString(message.Get("params.deltaBase64").Str)
		deltas += message.Get("params.delta").Str + string(output)
		data, _ := base64.StdEncoding.DecodeString(message.Get("result.dataBase64").Str)
		files += string(data)
	}
	return file + deltas + files
}

func TestACaptureHasNoSecretAndStillReplays(t *testing.T) {
	token, login := "ghp_"+strings.Repeat("a1B2c3", 6), strings.Repeat("shapeless", 2)
	eachCodex(t, func(t *testing.T, bin string) {
		hold := st.NewHold()
		codex := st.NewCodex(t, bin, st.Script(
			st.Reply{st.Run("cat .env")},
			st.Reply{st.Say("It is " + token + ", project-17.").Deltas(20)},
			st.Reply{st.Say("Yes: "+token).Deltas(3).After(2, hold)},
		))
		env := filepath.Join(codex.Workspace, ".env")
		if err := os.WriteFile(env, []byte("TOKEN="+token+"\n"), 0o600); err != nil {
			t.Fatal(err)
		}
		var file bytes.Buffer
		kept := newFlakyStore(t)
		kept.secrets = []*regexp.Regexp{regexp.MustCompile(`project-\d+`)}
		c := throughProxy(t, codex, kept, func(opts *appserver.ProxyOptions) {
			opts.Capture = &file
		})
		id := c.call("thread/start", fields{}).Get("thread.id").Str
		c.run(id, "Use "+token)
		c.prompt(id, "Again.")
		c.hear(`"item/agentMessage/delta"`)
		turn := c.hear(`"item/agentMessage/delta"`).Get("params.turnId").Str
		<-hold.Reached()
		c.call("turn/interrupt", fields{"threadId": id, "turnId": turn})
		c.call("fs/readFile", fields{"path": env})
		c.call("command/exec", fields{"command": []string{"cat", env}, "processId": "p", "streamStdoutStderr": true})
		c.call("account/login/start", fields{"type": "apiKey", "apiKey": login})
		if got := c.call("getAuthStatus", fields{"includeToken": true}); !got.Exists() {
			t.Error("Codex tells no status")
		}
		c.hangUp()

		text := readable(file.String())
		for _, secret := range []string{token[4:10], login, "project-17"} {
			if i := strings.Index(text, secret); i >= 0 {
				t.Errorf("the capture has %q", text[max(i-200, 0):i+len(secret)])
			}
		}
		if !strings.HasSuffix(text, strings.Repeat("TOKEN=[REDACTED:github]\n", 2)) {
			t.Errorf("the command's output and the file are %q", text[len(text)-200:])
		}
		var replayed transcript
		stats, err := capture.Replay(t.Context(), capture.Capture{Stream: capture.File{Reader: &file}}, replayed.collect(), steno.Options{NoEphemeral: true})
		if err != nil || stats.BadLines > 0 {
			t.Fatal(stats, err)
		}
		replayed.wantStory(t, "user: Use [REDACTED:github]", "call: shell", "result: TOKEN=[REDACTED:github]",
			"codex: It is [REDACTED:github], [REDACTED:custom].", "completed", "user: Again.", "codex: Yes: [REDACTED:github] (partial)", "interrupted")
	})
}

func TestWhatACaptureKeepsOfAMessage(t *testing.T) {
	t.Parallel()
	token := "ghp_" + strings.Repeat("a1B2c3", 6)
	delta := func(item, text string) string {
		return fmt.Sprintf(`{"method":"item/commandExecution/outputDelta","params":{"threadId":"t","itemId":%q,"delta":%q}}`, item, text)
	}
	const turnEnds = `{"method":"turn/completed","params":{"threadId":"t","turn":{"id":"u"}}}`
	const asks = `{"id":1,"method":"item/tool/requestUserInput","params":{"questions":[{"id":"a.b","isSecret":true}]}}`
	for name, c := range map[string]struct {
		server, client, want []string
		off                  bool
	}{
		"two streams, across the end of a turn": {
			server: []string{delta("a", token[:9]), delta("b", "x "), turnEnds, delta("a", token[9:]+" gh")},
			want:   []string{delta("a", ""), delta("b", "x "), turnEnds, delta("a", "[REDACTED:github] "), delta("a", "gh")},
		},
		"a line that is no message": {server: []string{"see " + token}, want: []string{`"see [REDACTED:github]"`}},
		"a login's code":            {server: []string{`{"id":1,"result":{"userCode":"AB-12"}}`}, want: []string{`{"id":1,"result":{"userCode":"[REDACTED:credential]"}}`}},
		"the answer to a secret question": {
			server: []string{asks}, client: []string{`{"id":1,"result":{"answers":{"a.b":{"answers":["open sesame"]}}}}`},
			want: []string{asks, `{"id":1,"result":{"answers":{"a.b":{"answers":["[REDACTED:credential]"]}}}}`},
		},
		"turned off": {server: []string{delta("a", token)}, want: []string{delta("a", token)}, off: true},
	} {
		client, answers, err := os.Pipe()
		if err != nil {
			t.Fatal(err)
		}
		var got []string
		file := writeFunc(func(line []byte) (int, error) {
			got = append(got, gjson.GetBytes(line, "msg").Raw)
			if len(got) == 1 { // the client speaks once the server has
				_, _ = fmt.Fprint(answers, strings.Join(c.client, "\n"))
				_ = answers.Close()
			}
			return len(line), nil
		})
		script := "cat <<'END'\n" + strings.Join(c.server, "\n") + "\nEND\ncat >/dev/null"
		server := exec.Command("sh", "-c", script)
		server.Stdin = client
		server.Stdout = io.Discard
		err = appserver.Proxy(t.Context(), steno.New(nil, &steno.Options{NoRedact: c.off}), server, &appserver.ProxyOptions{Capture: file})
		if diff := cmp.Diff(c.want, got); errors.Join(err, client.Close()) != nil || diff != "" {
			t.Errorf("%s: %v (-want +got):\n%s", name, err, diff)
		}
	}
}
