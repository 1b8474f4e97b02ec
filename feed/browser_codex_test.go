package feed_test

import (
	"context"
	"os"
	"path/filepath"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/steno/steno"
	"github.com/steno/steno/appserver"
	"github.com/steno/steno/internal/testkit/testenv"
	"github.com/steno/steno/stenotest"
)

// codexOnSite starts a thread of a real Codex that is recorded into s.
func codexOnSite(t *testing.T, s *site, replies ...stenotest.Reply) (*appserver.Conn, *appserver.Thread) {
	t.Helper()
	codex := stenotest.NewCodex(t, testenv.Codex(t, testenv.NewCodex), stenotest.Script(replies...))
	rec := steno.New(s.sink, &steno.Options{Emit: true})
	conn, err := appserver.Spawn(t.Context(), rec, &appserver.Options{Binary: codex.Binary, Env: codex.Env, Dir: codex.Workspace})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		for _, end := range []func(context.Context) error{conn.Close, rec.Close} {
			if err := end(context.Background()); err != nil {
				t.Error(err)
			}
		}
	})
	thread, err := conn.StartThread(t.Context(), nil)
	if err != nil {
		t.Fatal(err)
	}
	return conn, thread
}

func TestBrowserWatchesCodex(t *testing.T) {
	first, second := stenotest.NewHold(), stenotest.NewHold()
	s := newSite(t)
	_, thread := codexOnSite(t, s,
		stenotest.Reply{stenotest.Call("exec_command", map[string]any{
			"cmd":           "until [ -e go ]; do echo waiting; sleep 0.05; done; echo late; exit 3",
			"yield_time_ms": 30_000, // or Codex goes on without it while a slow browser catches up
		})},
		stenotest.Reply{stenotest.Say("**One** two three four.").Deltas(23).After(11, first), stenotest.Bill{Input: 900, Output: 12}},
		stenotest.Reply{stenotest.Say("Five six seven.").Deltas(15).After(8, second), stenotest.Bill{Input: 950, Output: 7}},
	)
	b := newTab(t, nil)
	b.open(s, "")
	b.shows("#connection", "Live")
	b.shows("h1", "Overview")

	if _, err := thread.Start(t.Context(), "Count.", nil); err != nil {
		t.Fatal(err)
	}
	b.shows(".user_message", "Count.")
	b.is(`location.hash`, "#thread="+thread.ID()) // with no token left in it
	b.until(`$(".output")?.textContent.includes("waiting")`)
	b.shows(".outcome", "running")
	b.shows(".thread[data-state=running] .name", "Count.")
	if err := os.WriteFile(filepath.Join(thread.Cwd(), "go"), nil, 0o600); err != nil {
		t.Fatal(err)
	}
	b.until(`$(".outcome").textContent.startsWith("exit 3")`)
	b.is(`$(".output").textContent.endsWith("waiting\nlate")`, true)

	b.shows(".assistant_text.streaming .prose", "One two")
	b.load(inTab[string](b, "location.href"))
	b.shows(".assistant_text.streaming .prose", "One two")
	b.shows(".assistant_text strong", "One")
	b.is(`!!(window.bold = $(".assistant_text strong"))`, true)
	first.Release()
	b.shows(".assistant_text .prose", "One two three four.")
	b.until(`!$(".streaming") && !$(".running")`)
	b.is(`window.bold.isConnected`, true) // the answer grew in place
	b.says(".legend li", "gpt-5.5912$")

	// The rest of this answer comes while the page has no connection.
	turn, err := thread.Start(t.Context(), "Go on.", nil)
	if err != nil {
		t.Fatal(err)
	}
	b.shows(".assistant_text p:not(.unparsed)", "One two three four.", "Five six")
	restore := s.cut()
	defer restore()
	b.shows("#connection", "Reconnecting")
	second.Release()
	if err := turn.Wait(t.Context()); err != nil {
		t.Fatal(err)
	}
	restore()
	b.shows("#connection", "Live")
	b.shows(".item", append(inTab[[]string](b, `texts(".turn:first-child .item")`), "Go on.", "Five six seven.CopySource")...)
	b.until(`!$(".streaming") && !$("[data-state=running]")`)
}

func TestBrowserShowsMarkupAsText(t *testing.T) {
	const markup = `<img src=x onerror="window.ran=1"><script>window.ran=1</script><b>&amp;</b>`
	s := newSite(t)
	conn, thread := codexOnSite(t, s,
		stenotest.Reply{stenotest.Run("echo '" + markup + "'")},
		stenotest.Reply{stenotest.Say("```\n" + markup + "\n```\n\n<div onclick=\"window.ran=1\">raw</div>\n\n" +
			"[script](javascript:window.ran=1) ![picture](https://example.invalid/p.png) <i>inline</i>")},
	)
	b := newTab(t, nil)
	b.open(s, "thread="+thread.ID())
	b.shows("h1", thread.ID())
	if _, err := thread.Run(t.Context(), markup); err != nil {
		t.Fatal(err)
	}
	title := "Title " + markup
	if err := conn.Call(t.Context(), "thread/name/set", map[string]string{"threadId": thread.ID(), "name": title}, nil); err != nil {
		t.Fatal(err)
	}

	b.shows("h1, .name", title, title)
	b.shows(".user_message, .output", markup, markup)
	b.shows(".prose > *", markup+"\n", `<div onclick="window.ran=1">raw</div>`, "script Image: picture <i>inline</i>")
	b.is(`[...document.querySelectorAll(".prose a")].map(a => a.href)`, []any{"https://example.invalid/p.png"})
	b.is(`texts(":is(#main, #threads) :is(img, script, b, i, [onclick])")`, []any{})
	b.is(`"ran" in window`, false)
}

// Even a mistake in the page's own code could not make markup or load a foreign image.
func TestBrowserEnforcesThePolicy(t *testing.T) {
	b := newTab(t, func(m chromedp.ConsoleMessage) bool { return !m.IsException() })
	b.open(newSite(t), "")
	b.is(`(() => { try { $("#stage").innerHTML = "<b>" } catch (e) { return e.name } })()`, "TypeError")
	b.is(`await new Promise(resolve => {
		addEventListener("securitypolicyviolation", e => e.effectiveDirective === "img-src" && resolve(e.disposition));
		new Image().src = "data:image/gif;base64,R0lGODlhAQABAAAAACw=";
	})`, "enforce")
}
