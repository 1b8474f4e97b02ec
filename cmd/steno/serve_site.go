package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/steno/steno"
	"github.com/steno/steno/feed"
	"github.com/steno/steno/store"
)

// siteTokenVariable names the variable with the token that viewers must show.
const siteTokenVariable = "STENO_TOKEN"

// lastRequests is how long requests may go on once a site is closing.
const lastRequests = 2 * time.Second

// A site is the feed of a store, on a port. A nil one serves nothing.
type site struct {
	// link has the token, unless that is the environment's.
	link   string
	feed   *feed.Handler
	server *http.Server
	ended  chan struct{}
	err    error // why it ended
}

// open starts to serve s, which must outlast the site.
func (f *siteFlags) open(ctx context.Context, s store.Store, stderr io.Writer) (*site, error) {
	listener, err := net.Listen("tcp", string(f.address))
	if errors.Is(err, syscall.EADDRINUSE) {
		return nil, fmt.Errorf("%s is in use, perhaps by another steno (choose another port, or 0 for a free one)", f.address)
	} else if err != nil {
		return nil, err
	}
	at := listener.Addr().(*net.TCPAddr)
	hosts, authority := f.names(at)
	served := &site{link: "http://" + authority + "/", ended: make(chan struct{})}
	token := os.Getenv(siteTokenVariable)
	if token == "" {
		token = rand.Text()
		served.link += "#token=" + token
	}
	if served.feed, err = feed.New(ctx, s, &feed.Options{Token: token, Hosts: hosts, Logger: slog.New(remarks{stderr})}); err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	if warning := exposure(at, hosts); warning != "" {
		warnf(stderr, "%s", warning)
	}
	// A WebSocket leaves these timeouts behind, and has its pings.
	served.server = &http.Server{
		Handler:           served.feed,
		ReadHeaderTimeout: 10 * time.Second,
		ReadTimeout:       time.Minute,
		WriteTimeout:      2 * time.Minute,
		IdleTimeout:       2 * time.Minute,
		MaxHeaderBytes:    64 << 10,
		ErrorLog:          slog.NewLogLogger(remarks{stderr}, slog.LevelWarn),
	}
	go func() {
		defer close(served.ended)
		served.err = served.server.Serve(listener)
	}()
	return served, nil
}

// names returns the hosts to allow besides loopback, and the host and port of the link.
func (f *siteFlags) names(at *net.TCPAddr) (hosts []string, authority string) {
	hosts = slices.Clone(f.hosts)
	host, _, _ := net.SplitHostPort(string(f.address))
	switch {
	case at.IP.IsLoopback():
		return hosts, at.String()
	case !at.IP.IsUnspecified():
		hosts = append(hosts, host)
	case len(hosts) == 0:
		host = "127.0.0.1"
	default:
		if host, _, _ = net.SplitHostPort(hosts[0]); host == "" {
			host = strings.Trim(hosts[0], "[]")
		}
	}
	return hosts, net.JoinHostPort(host, strconv.Itoa(at.Port))
}

// exposure returns the warning for an address beyond loopback, or "".
func exposure(at *net.TCPAddr, hosts []string) string {
	if at.IP.IsLoopback() {
		return ""
	}
	warning := fmt.Sprintf("warning: other machines can reach port %d, and without a TLS proxy the token and the transcripts travel in the clear", at.Port)
	if len(hosts) == 0 {
		warning += "; their browsers are refused until --allow-host names this machine"
	}
	return warning
}

// after returns a sink that writes to the store, and then shows the site what
// streams, unless the store does that itself.
func (s *site) after(first store.Store) steno.Sink {
	if _, relays := first.(store.Relay); relays || s == nil {
		return first
	}
	return steno.Tee(first, s.feed)
}

// wait returns nil when ctx ends, or why the site ended first.
func (s *site) wait(ctx context.Context) error {
	select {
	case <-ctx.Done():
		return nil
	case <-s.ended:
		return s.err
	}
}

// close shows the viewers the end, and frees the port.
func (s *site) close() error {
	if s == nil {
		return nil
	}
	err := s.feed.Close()
	ctx, cancel := context.WithTimeout(context.Background(), lastRequests)
	defer cancel()
	if s.server.Shutdown(ctx) != nil {
		_ = s.server.Close() // only the listener can fail, and it is closed
	}
	if <-s.ended; !errors.Is(s.err, http.ErrServerClosed) {
		err = addError(err, s.err)
	}
	return err
}
