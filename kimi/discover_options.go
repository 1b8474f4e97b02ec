package kimi

import (
	"context"
	"fmt"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"strings"
)

// DiscoverOptions says which server to use. Nil, like the zero value, means the defaults.
type DiscoverOptions struct {
	// Home is Kimi Code's folder. The default is $KIMI_CODE_HOME, else ~/.kimi-code.
	Home string
	// File is the lock or instance file of the server to use; no other is tried.
	// If it lies in its usual place in a folder with a token, that folder is the
	// default for Home.
	File string

	// dial stands in for the network in tests.
	dial func(ctx context.Context, network, address string) (net.Conn, error)
}

// ParseAddress returns the options that an address stands for: "kimi://" discovers
// the server, and "kimi:///path/to/lock" names its lock or instance file.
func ParseAddress(address string) (opts DiscoverOptions, _ error) {
	rest, ok := strings.CutPrefix(address, "kimi://")
	if !ok || rest != "" && rest[0] != '/' || strings.ContainsAny(rest, "?#") {
		return opts, fmt.Errorf("the address %q is neither kimi:// nor kimi:///path/to/lock", address)
	}
	path, err := url.PathUnescape(rest)
	if err != nil {
		return opts, fmt.Errorf("the address %q: %w", address, err)
	}
	if path == "" || path == "/" {
		return opts, nil
	}
	if filepath.VolumeName(path[1:]) != "" { // kimi:///C:/...
		path = path[1:]
	}
	return DiscoverOptions{File: filepath.FromSlash(path)}, nil
}

// home returns the folder that holds the token and the discovery files.
func (o *DiscoverOptions) home() (string, error) {
	if o.Home != "" {
		return o.Home, nil
	}
	if home, ok := homeAround(o.File); ok {
		return home, nil
	}
	if home := os.Getenv("KIMI_CODE_HOME"); home != "" {
		return home, nil
	}
	user, err := os.UserHomeDir()
	if err != nil {
		return "", fmt.Errorf("%w; set KIMI_CODE_HOME", err)
	}
	return filepath.Join(user, ".kimi-code"), nil
}

// homeAround returns the home that a lock or instance file lies in, if any.
func homeAround(file string) (home string, ok bool) {
	dir := filepath.Dir(file)
	if filepath.Base(dir) == "instances" {
		dir = filepath.Dir(dir)
	}
	if filepath.Base(dir) != "server" {
		return "", false
	}
	home = filepath.Dir(dir)
	_, err := os.Stat(filepath.Join(home, tokenFile))
	return home, err == nil
}
