package feed_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
)

// capture saves a screenshot in the folder that $STENO_SCREENSHOTS names, if it is set.
func (b *tab) capture(name string) {
	b.t.Helper()
	b.is(`document.documentElement.scrollWidth <= innerWidth && [...document.querySelectorAll(".sheet, .pane")].every(e => e.scrollWidth <= e.clientWidth)`, true)
	if folder := os.Getenv("STENO_SCREENSHOTS"); folder != "" {
		b.until(`!$("[aria-busy=true]")`)
		b.run(`await new Promise(done => setTimeout(done, 400))`) // for transitions
		check(b.t, os.WriteFile(filepath.Join(folder, name+".png"), b.screenshot(), 0o600))
	}
}

// enter presses Tab until an element that matches selector has the focus, and then Enter.
func (b *tab) enter(selector string) {
	b.t.Helper()
	b.until(fmt.Sprintf("$(%q)", selector))
	for range 60 {
		if inTab[bool](b, fmt.Sprintf("document.activeElement.matches(%q)", selector)) {
			b.press(keyEnter)
			return
		}
		b.press(keyTab)
	}
	b.t.Fatalf("Tab does not reach %s", selector)
}

func TestBrowserDoesTheMainJobsByKeyboard(t *testing.T) {
	s := newSite(t)
	s.addMonth(t)
	for name, start := range map[string]func(testing.TB) *tab{
		"chromium": func(t testing.TB) *tab { return newTab(t, nil) },
		"firefox":  newFirefoxTab,
	} {
		t.Run(name, func(t *testing.T) {
			b := start(t)
			for _, look := range []struct {
				theme string
				width int
			}{{"light", 1360}, {"light", 390}, {"dark", 390}} {
				b.resize(look.width, 820, 1)
				mainJobs(b, s, look.theme, fmt.Sprint(name, "-", look.theme, "-", look.width, "-"))
			}
		})
	}
}

func mainJobs(b *tab, s *site, theme, prefix string) {
	b.open(s, "")
	b.shows("h1", "Overview")
	if theme == "dark" {
		b.click("#theme")
	}
	b.is(`getComputedStyle(document.body).backgroundColor === "rgb(255, 255, 255)"`, theme == "light")
	b.until(`$(".part")`)
	b.capture(prefix + "overview")

	// What did a project cost, and in which thread?
	b.enter(`[aria-label="Range"] a[href$="range=7"]`)
	b.until(`texts(".period").length === 7`)
	b.enter(`a[href$="by=project"]`)
	b.says(".groups h2", "By project")
	b.enter(`.groups .row[href$="shop"]`)
	b.says(".chosen", "shop")
	b.capture(prefix + "selected")
	b.enter(`.costliest .row[href$="retry"]`)
	b.says(".prose strong", "three times")
	b.says("#panel", "team=payments")
	b.says("#panel .share", "Sub-agents took 360,000 of the input")
	b.capture(prefix + "thread")

	// Where was something done?
	b.press("s")
	b.until(`document.activeElement.matches(".query")`)
	b.press("retries" + keyEnter)
	b.shows(".hit mark", "retries")
	b.shows(".snippet", "ok shop/pay 0.412s (3 retries after a timeout)")
	b.enter(".hit")
	b.says(".item.target", "3 retries after a timeout")
	b.capture(prefix + "hit")

	// What did it change?
	b.press("/callers")
	b.shows(".name", "Audit the callers of Charge")
	b.capture(prefix + "list")
	b.press(keyEnter)
	b.shows("h1", "Audit the callers of Charge")
	b.enter("#heading a")
	b.enter(`.tabs a[href$="retry&tab=files"]`)
	b.shows(".files summary", "pay/charge.go+3−1", "pay/README.md+1")
	b.capture(prefix + "files")
	b.press(keyEscape)
	b.enter(".files .step a")
	b.says(".item.target", "Patch")
}

// TestBrowserFitsEveryScreen draws what the main jobs do not. With $STENO_SCREENSHOTS, its
// viewer.png is the picture in docs.
func TestBrowserFitsEveryScreen(t *testing.T) {
	s := newSite(t)
	b := newTab(t, refusals)
	screens := func(prefix string, all map[string]string) {
		for _, width := range []int{1360, 390} {
			b.resize(width, 820, 1)
			for fragment, text := range all {
				b.run(fmt.Sprintf("location.hash = %q", fragment))
				b.says("#stage", text)
				b.capture(fmt.Sprint(prefix, width, "-", fragment))
			}
		}
	}
	b.load(s.url)
	b.until(`$("#access").open`)
	b.capture("access")
	b.open(s, "")
	screens("empty-", map[string]string{"view=overview": "Nothing is recorded yet", "view=search": "Find where", "view=search&q=x": "Nothing found", "thread=x": "no such thread"})

	s.addMonth(t)
	s.addRunning(t)
	b.open(s, "")
	b.shows("h1", "Add passkeys to sign-in")
	b.press("o")
	b.resize(1360, 860, 1.5)
	b.shows(".now .title", "Add passkeys to sign-in", "Stream large exports")
	b.capture("viewer")
	b.click("#theme")
	screens("dark-", map[string]string{
		"view=overview&by=label:team&measure=tokens": "By team", "view=overview&since=2001-01-01&until=2001-02-01": "No usage in this range",
		"view=search&q=timeout": "hits in", "thread=audit&tab=files": "No files changed", "thread=retry": "three times",
	})
	b.run(`location.hash = "view=search&q=gateway"`)
	b.until(`$(".query")?.value === "gateway"`)
	b.run(`location.hash = "view=search&q=card"`)
	b.says(".hit mark", "card")
	b.run(`[...document.querySelectorAll(".hit")].find(hit => hit.firstChild.textContent === "Title").click()`)
	b.until(`location.hash === "#thread=retry" && $(".item")`)
	b.click("#details")
	b.says("#panel", "$")
	b.capture("dark-390-panel")
}
