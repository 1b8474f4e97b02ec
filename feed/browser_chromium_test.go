package feed_test

import (
	"context"
	"errors"
	"os"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/steno/steno/internal/testkit/testenv"
)

type chromium struct {
	t   testing.TB
	ctx context.Context
}

// refusals are the console's messages about requests that the feed has refused.
func refusals(m chromedp.ConsoleMessage) bool { return m.Source == "network" }

// newTab starts Chromium. It passes over the console messages for which expected, if
// given, is true.
func newTab(t testing.TB, expected func(chromedp.ConsoleMessage) bool) *tab {
	t.Helper()
	opts := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(testenv.Chromium(t)), chromedp.DisableGPU, chromedp.WindowSize(1280, 800),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), chromedp.StartTimeout(2*time.Minute))
	allocator, stop := chromedp.NewExecAllocator(context.Background(), opts...)
	ctx, closeTab := chromedp.NewContext(allocator)
	var console sync.WaitGroup
	t.Cleanup(func() {
		closeTab()
		stop()
		console.Wait()
	})
	messages := chromedp.Console(ctx)
	console.Go(func() {
		for m, err := range messages {
			if err == nil && m.Type != "debug" && (expected == nil || !expected(m)) {
				t.Errorf("console: %s (%s)", m, m.URL)
			}
		}
	})
	return &tab{t, &chromium{t, ctx}}
}

func (c *chromium) do(step chromedp.Action[chromedp.Void]) {
	c.t.Helper()
	ctx, cancel := context.WithTimeout(c.ctx, time.Minute)
	defer cancel()
	check(c.t, chromedp.Do(ctx, step))
}

func (c *chromium) navigate(url string) { c.do(chromedp.Navigate(url)) }

// press types a key's text with its keydown, as a keyboard does, so that the page can prevent it.
func (c *chromium) press(keys string) {
	for _, key := range keys {
		events := kb.Encode(key)
		down, up := events[0], events[len(events)-1]
		down.Text = events[1].Text
		c.do(chromedp.Func(func(ctx context.Context, t *chromedp.Target) error {
			_, pressing := cdp.Call(ctx, t, input.DispatchKeyEvent, *down)
			_, releasing := cdp.Call(ctx, t, input.DispatchKeyEvent, *up)
			return errors.Join(pressing, releasing)
		}))
	}
}

func (c *chromium) resize(width, height int, scale float64) {
	c.do(chromedp.EmulateViewport(int64(width), int64(height), chromedp.EmulateScale(scale)))
}

func (c *chromium) evaluate(expression string) (string, error) {
	return chromedp.Run(c.ctx, chromedp.Evaluate[string](expression, chromedp.EvalAwaitPromise))
}

func (c *chromium) screenshot() []byte {
	png, err := chromedp.Run(c.ctx, chromedp.CaptureScreenshot())
	check(c.t, err)
	return png
}
