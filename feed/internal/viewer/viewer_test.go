package viewer

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

// sketch writes a tree as tag.class@href(children).
func sketch(nodes []any) (s string) {
	for _, node := range nodes {
		e, ok := node.(element)
		if !ok {
			s += node.(string)
			continue
		}
		s += fmt.Sprintf("%s%s%s(%s)", e.Tag, strings.TrimSuffix("."+e.Class, "."), strings.TrimSuffix("@"+e.Href, "@"), sketch(e.Children))
	}
	return s
}

func TestTree(t *testing.T) {
	deep, long := strings.Repeat(">", 100)+" x", strings.Repeat("*a* ", maxText)
	for markdown, want := range map[string]string{
		"":                               "",
		"# A\n*b* **c** ~~d~~\ne":        "h3(A)p(em(b) strong(c) del(d)br()e)",
		"`a\\*&amp;` \\* &lt; \\&amp;":   `p(code(a\*&amp;) * < &amp;)`,
		"```go\n<b>\n":                   "pre(<b>\n)",
		"- [x] a\n- [ ] b":               "ul(li(span.box completed()a)li(span.box()b))",
		"|a|\n|-:|\n|b|":                 "table(tr(th.right(a))tr(td.right(b)))",
		"<script>\nx\n</script>":         "p.plain(<script>\nx\n</script>)",
		"a <b>c</b>":                     "p(a <b>c</b>)",
		"[a](https://a.example/?b&c)":    "p(a@https://a.example/?b&c(a))",
		"www.a.example b@a.example":      "p(a@http://www.a.example(www.a.example) a@mailto:b@a.example(b@a.example))",
		"![a](http://a.example/p.png)":   "p(a@http://a.example/p.png(Image: a))",
		"[a](JavaScript:x)":              "p(span.reference(a))",
		"[a](java&#115;cript:x)":         "p(span.reference(a))",
		"<javascript:x>":                 "p(span.reference(javascript:x))",
		"![a](data:image/png;base64,AA)": "p(span.reference(Image: a))",
		"[a](//a.example) [](src/a.go)":  "p(span.reference(a) span.reference(src/a.go))",
		deep:                             "p.plain(" + deep + ")",
		long:                             "p.plain(" + long + ")",
	} {
		if got := sketch(tree(markdown)); got != want {
			t.Errorf("%.80q\n got %.200q\nwant %.200q", markdown, got, want)
		}
	}
}

func TestATreeIsInProportionToItsText(t *testing.T) {
	wide := strings.Repeat("|a", 200) + "\n" + strings.Repeat("|-", 200) + "\n" + strings.Repeat("a\n", 200)
	for _, c := range []struct {
		name, markdown string
		plain          bool
	}{
		{"short rows", wide, true},
		{"short rows in a quote", "> " + strings.ReplaceAll(wide, "\n", "\n> "), true},
		{"short rows in a list", "- " + strings.ReplaceAll(wide, "\n", "\n  "), true},
		{"a long address, used often", "[a]: http://a.example/" + strings.Repeat("x", 1000) + "\n\n" + strings.Repeat("[a] ", 200), true},
		{"full rows", strings.ReplaceAll(wide, "\na", "\n"+strings.Repeat("|a", 9)+strings.Repeat("|", 191)), false},
		{"a short address, used often", "[a]: http://a.example/\n\n" + strings.Repeat("[a] ", 200), false},
	} {
		if plain := strings.HasPrefix(sketch(tree(c.markdown)), "p.plain("); plain != c.plain {
			t.Errorf("%s: plain is %t", c.name, plain)
		}
	}
}

func TestRequests(t *testing.T) {
	for _, c := range []struct {
		handler            http.Handler
		method, path, body string
		status             int
		want               string
	}{
		{Markdown(), "POST", "/", `{"texts":["a",""]}`, 200, `{"trees":[[{"tag":"p","children":["a"]}],[]]}`},
		{Markdown(), "POST", "/", `{"texts":1}`, 400, "bad_request"},
		{Markdown(), "POST", "/", `{"texts":["` + strings.Repeat("a", maxBody), 413, "too_large"},
		{Markdown(), "GET", "/", "", 405, "method_not_allowed"},
		{Handler(), "GET", "/assets/", "", 404, "not_found"},
		{Handler(), "GET", "/viewer.go", "", 404, "not_found"},
		{Handler(), "POST", "/", "", 405, "method_not_allowed"},
	} {
		w := httptest.NewRecorder()
		c.handler.ServeHTTP(w, httptest.NewRequest(c.method, c.path, strings.NewReader(c.body)))
		if w.Code != c.status || !json.Valid(w.Body.Bytes()) || !strings.Contains(w.Body.String(), c.want) {
			t.Errorf("%s %s %.40s: got %d %s, want %d and %s", c.method, c.path, c.body, w.Code, w.Body, c.status, c.want)
		}
	}
}

func TestOnlyFilesNamedAfterTheirContentAreKept(t *testing.T) {
	script := versionedAssets() + "main.js"
	for path, want := range map[string]string{"": "no-cache", script: "max-age=31536000, immutable", "assets/0123456789abcdef/main.js": "no-store"} {
		w := httptest.NewRecorder()
		Handler().ServeHTTP(w, httptest.NewRequest("GET", "/"+path, nil))
		if got := w.Header().Get("Cache-Control"); got != want || path == "" && !strings.Contains(w.Body.String(), script) {
			t.Errorf("/%s: %s\n%.600s", path, got, w.Body)
		}
	}
}

func TestEveryFileHasATypeAndThePolicy(t *testing.T) {
	assets, err := fs.Glob(files, "assets/*")
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range append(assets, "") {
		w := httptest.NewRecorder()
		Handler().ServeHTTP(w, httptest.NewRequest("GET", "/"+name, nil))
		if h := w.Header(); w.Code != 200 || h.Get("Content-Type") == "" || h.Get("Content-Security-Policy") != policy {
			t.Errorf("/%s: %d %v", name, w.Code, h)
		}
	}
}
