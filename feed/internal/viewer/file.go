package viewer

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"path"
	"strings"
)

// filePage is the page as one file. Its policy lets it load nothing that it does not hold.
// The plain transcripts come first, and stay unless assets/file.js gets to run.
const filePage = `<!doctype html>
<html lang="en">
<head>
  <meta charset="utf-8">
  <meta http-equiv="Content-Security-Policy" content="default-src 'none'; script-src data: %s; style-src %s; img-src data:; base-uri 'none'; form-action 'none'">
  <meta name="viewport" content="width=device-width, initial-scale=1">
  <meta name="color-scheme" content="light dark">
  <meta name="referrer" content="no-referrer">
  <title>%s</title>
  <style>%s</style>
</head>
<body>
<main id="plain" class="column">%s</main>
<template id="page">%s</template>
<script type="application/json" id="threads-data">%s</script>
<script type="importmap">%s</script>
<script type="module">%s</script>
</body>
</html>
`

// WriteFile writes the viewer as one HTML file. data is what assets/file.js reads.
func WriteFile(w io.Writer, title string, plain []Plain, data any) error {
	const start = `import "steno/file.js";`
	var style strings.Builder
	modules := map[string]string{}
	for _, name := range assetNames() {
		switch path.Ext(name) {
		case ".css":
			style.WriteString(content(name))
		case ".js":
			// A data URL has no folder for an import to be relative to.
			modules["steno/"+path.Base(name)] = dataURL("text/javascript", strings.ReplaceAll(content(name), `from "./`, `from "steno/`))
		}
	}
	// encoding/json escapes "<", so no text can end its script element.
	imports, err := json.Marshal(map[string]any{"imports": modules})
	if err != nil {
		return err
	}
	encoded, err := json.Marshal(data)
	if err != nil {
		return err
	}
	var transcripts strings.Builder
	for _, p := range plain {
		p.root.writeHTML(&transcripts)
	}
	_, body, _ := strings.Cut(content("index.html"), "<body>")
	body, _, _ = strings.Cut(body, "<noscript>")
	body = strings.ReplaceAll(body, "assets/icon.svg", dataURL("image/svg+xml", content("assets/icon.svg")))
	_, err = fmt.Fprintf(w, filePage, hashSource(string(imports))+" "+hashSource(start), hashSource(style.String()),
		escape(title), style.String(), transcripts.String(), body, encoded, imports, start)
	return err
}

// content returns one of the page's files, with the line ends that a browser hashes.
func content(name string) string {
	data, _ := files.ReadFile(name) // it is embedded
	return strings.ReplaceAll(string(data), "\r\n", "\n")
}

func dataURL(contentType, text string) string {
	return "data:" + contentType + ";base64," + base64.StdEncoding.EncodeToString([]byte(text))
}

// hashSource returns what allows an inline script or style in a policy.
func hashSource(text string) string {
	sum := sha256.Sum256([]byte(text))
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}
