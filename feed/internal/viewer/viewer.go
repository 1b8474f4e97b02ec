// Package viewer is the page on top of the feed. [Handler] serves its files,
// [Markdown] parses answers for it, and [WriteFile] makes one file of it.
//
// The files in assets are served as they are written. tsconfig.json is only for
// checking their JSDoc types.
package viewer

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"embed"
	"fmt"
	"io/fs"
	"net/http"
	"path"
	"strings"
	"sync"
	"time"
)

//go:embed index.html assets
var files embed.FS

// policy lets the page load its own files and talk to its own host, and turns
// every way of making markup from a string into an error.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

// contentTypes stands in for the system's table, which can be wrong about
// scripts; a browser then refuses to run them.
var contentTypes = map[string]string{
	".html": "text/html; charset=utf-8",
	".css":  "text/css; charset=utf-8",
	".js":   "text/javascript; charset=utf-8",
	".svg":  "image/svg+xml",
}

// versionedAssets is the folder in which the page looks for its files. It is named after
// their content, so a browser can keep them without asking about each.
var versionedAssets = sync.OnceValue(func() string {
	sum := sha256.New()
	for _, name := range assetNames() {
		sum.Write([]byte(name + content(name)))
	}
	return fmt.Sprintf("assets/%.8x/", sum.Sum(nil))
})

func assetNames() []string {
	names, _ := fs.Glob(files, "assets/*") // the pattern is well formed
	return names
}

// Handler serves the page at / and its files under /assets/. They hold no
// transcript, and need no access check.
func Handler() http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		name := strings.TrimPrefix(r.URL.Path, "/")
		caching := "no-cache"
		if asset, ok := strings.CutPrefix(name, versionedAssets()); ok {
			name = "assets/" + asset
			caching = "max-age=31536000, immutable"
		}
		name = cmp.Or(name, "index.html")
		content, err := files.ReadFile(name)
		if err != nil {
			fail(w, http.StatusNotFound, "not_found", "the viewer has no such file")
			return
		}
		if r.Method != http.MethodGet && r.Method != http.MethodHead {
			w.Header().Set("Allow", "GET, HEAD")
			fail(w, http.StatusMethodNotAllowed, "method_not_allowed", "use GET")
			return
		}
		if name == "index.html" {
			content = bytes.ReplaceAll(content, []byte("assets/"), []byte(versionedAssets()))
		}
		h := w.Header()
		h.Set("Content-Type", contentTypes[path.Ext(name)])
		h.Set("Content-Security-Policy", policy)
		h.Set("X-Content-Type-Options", "nosniff")
		h.Set("Referrer-Policy", "no-referrer")
		h.Set("Cross-Origin-Opener-Policy", "same-origin")
		h.Set("Cache-Control", caching)
		h.Set("ETag", fmt.Sprintf(`"%x"`, sha256.Sum256(content)))
		http.ServeContent(w, r, name, time.Time{}, bytes.NewReader(content))
	})
}
