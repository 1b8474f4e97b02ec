package rpc

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/steno/steno/internal/codex"
)

// An endpoint is the way to a shared server.
type endpoint struct {
	url       string
	name      string // for errors: it leaves out the path and query, which may be secret
	token     string
	transport *http.Transport
}

var errInTheClear = errors.New("the token would travel to another host in the clear; use wss://, or a tunnel to loopback")

// CheckAddress returns why [Dial] would not even try an address with these options.
func CheckAddress(address string, o Options) error {
	_, err := newEndpoint(address, &o)
	return err
}

func newEndpoint(address string, o *Options) (*endpoint, error) {
	token, err := o.token()
	if err != nil {
		return nil, err
	}
	e := &endpoint{token: token, transport: &http.Transport{TLSClientConfig: o.TLS.Clone(), DisableKeepAlives: true}}
	if path, ok := strings.CutPrefix(address, "unix://"); ok {
		path, err = socketPath(path)
		if err != nil {
			return nil, err
		}
		e.url = "ws://localhost/"
		e.name = "unix://" + path
		e.transport.DialContext = func(ctx context.Context, _, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, "unix", path)
		}
		return e, nil
	}

	u, err := url.Parse(address)
	switch {
	case err != nil || u.Scheme != "ws" && u.Scheme != "wss" || u.Hostname() == "":
		return nil, errors.New("the address is not ws://HOST:PORT, wss://HOST or unix://PATH")
	case u.User != nil:
		return nil, errors.New("the address holds a user or a password; give a token instead")
	case u.Scheme == "wss":
		// Only here, since a proxy cannot read what it tunnels.
		e.transport.Proxy = http.ProxyFromEnvironment
	case token != "" && !strings.EqualFold(u.Hostname(), "localhost") && !isLoopback(u.Hostname()):
		return nil, errInTheClear
	case token != "":
		e.transport.DialContext = (&net.Dialer{Control: onlyLoopback}).DialContext
	}
	e.url = address
	e.name = u.Scheme + "://" + u.Host
	return e, nil
}

func (o *Options) token() (string, error) {
	token := strings.TrimSpace(o.Token)
	if o.TokenFile != "" {
		data, err := os.ReadFile(o.TokenFile)
		if err != nil {
			return "", fmt.Errorf("reading the token: %w", err)
		}
		token = strings.TrimSpace(string(data))
		if token == "" {
			return "", fmt.Errorf("the token file %s is empty", o.TokenFile)
		}
	}
	if strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return "", errors.New("the token is not one word of printable ASCII")
	}
	return token, nil
}

// socketPath returns path, or for none the socket that Codex listens on by default.
func socketPath(path string) (string, error) {
	if path != "" {
		return path, nil
	}
	home, err := codex.Home()
	if err != nil {
		return "", fmt.Errorf("finding Codex's socket: %w", err)
	}
	return filepath.Join(home, "app-server-control", "app-server-control.sock"), nil
}

func isLoopback(host string) bool {
	ip, err := netip.ParseAddr(host)
	return err == nil && ip.IsLoopback()
}

// onlyLoopback checks what a name has resolved to, which for localhost can be anything.
func onlyLoopback(_, address string, _ syscall.RawConn) error {
	if host, _, _ := net.SplitHostPort(address); !isLoopback(host) {
		return errInTheClear
	}
	return nil
}

// discreet returns err without the URL and the token, either of which net/http or
// the server may have quoted.
func (e *endpoint) discreet(err error) error {
	if quoting, ok := errors.AsType[*url.Error](err); ok {
		err = quoting.Err
	}
	if e.token != "" && strings.Contains(err.Error(), e.token) {
		return errors.New(strings.ReplaceAll(err.Error(), e.token, "[token]"))
	}
	return err
}
