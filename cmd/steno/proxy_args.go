package main

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
)

var (
	// After these, "app-server" is a topic, a prompt or a folder.
	beforeNoServer = []string{"help", "exec", "e", "review", "resume", "-C", "--cd", "--add-dir"}
	// With these, app-server is a tool that serves nothing.
	serverTools = []string{"help", "-h", "--help", "daemon", "generate-ts", "generate-json-schema", "--print-startup-config"}
)

// servesStdio reports whether a command line starts an app-server on stdio. The
// error is for one that starts a server which the proxy cannot see into.
//
// Anything may precede "app-server": Codex's own flags, or a launcher such as npx.
func servesStdio(args []string) (bool, error) {
	at := -1
	for i, arg := range args {
		standalone := i == 0 && strings.Contains(filepath.Base(arg), "codex-app-server")
		if standalone || i > 0 && arg == "app-server" && !slices.Contains(beforeNoServer, args[i-1]) {
			at = i
			break
		}
	}
	if at < 0 {
		if i := slices.Index(args, "-c"); i > 0 && i+1 < len(args) && slices.Contains(strings.Fields(args[i+1]), "app-server") {
			return false, errors.New(`not recording: "app-server" must be an argument of its own, not part of a shell command`)
		}
		return false, nil
	}
	rest := args[at+1:]
	if slices.ContainsFunc(rest, func(arg string) bool { return slices.Contains(serverTools, arg) }) {
		return false, nil
	}
	for i, arg := range rest {
		url, listens := strings.CutPrefix(arg, "--listen=")
		if arg == "--listen" && i+1 < len(rest) {
			url = rest[i+1]
			listens = true
		}
		if arg == "proxy" || listens && url != "stdio://" {
			return false, fmt.Errorf(`not recording: with %s the server is not on stdio ("steno attach" records a shared one)`, arg)
		}
	}
	return true, nil
}
