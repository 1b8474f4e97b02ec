package main

import (
	"context"
	"crypto/rand"
	"crypto/tls"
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
	"sync"
	"syscall"
	"time"

	"github.com/steno/steno"
	"github.com/steno/steno/feed"
	"github.com/steno/steno/prices"
	"github.com/steno/steno/store"
)

// siteTokenVariable names the variable with the token that viewers must show.
const siteTokenVariable = "STENO_TOKEN"

// lastRequests is how long requests may go on once a site is closing.
const lastRequests = 2 * time.Second

// randomSiteToken is one for the process, so that a link outlasts a store that is opened anew.
var randomSiteToken = sync.OnceValue(rand.Text)

// A site is the ways out of a store that a command keeps open: its feed on a port, and
// a follower. Either may be absent, and so may the site.
type site struct {
	stderr io.Writer
	// link has the token, unless that is the environment's.
	link    string
	address address // with the port that it got
	feed    *feed.Handler
	server  *http.Server
	ended   chan struct{}
	err     error // why it ended

	forwarder *forwarder
}

// open starts to serve s, which must outlast the site. priceList may be nil.
func (f *siteFlags) open(ctx context.Context, s store.Store, stderr io.Writer, priceList *prices.List) (*site, error) {
	listener, certified, err := f.listen()
	if err != nil {
		return nil, err
	}
	at := listener.Addr().(*net.TCPAddr)
	hosts, authority := f.names(at, certified)
	served := &site{stderr: stderr, address: f.address.withPort(at.Port), link: "http://" + authority + "/", ended: make(chan struct{})}
	if f.certificate != "" {
		served.link = "https://" + authority + "/"
	} else if warning := exposure(at, hosts); warning != "" {
		warnf(stderr, "%s", warning)
	}
	token := os.Getenv(siteTokenVariable)
	if token == "" {
		token = randomSiteToken()
		served.link += "#token=" + token
	}
	handler, err := f.routes(ctx, s, token, &feed.Options{Hosts: hosts, Prices: priceList, Run: f.runThread, Logger: slog.New(remarks{stderr})})
	if err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	served.feed = handler.feed
	// A WebSocket leaves these timeouts behind, and has its pings.
	served.server = &http.Server{
		Handler:           handler,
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

// listen also returns the names that the certificate, if there is one, is for.
func (f *siteFlags) listen() (_ net.Listener, certified []string, _ error) {
	var pair tls.Certificate
	var err error
	if f.certificate != "" {
		pair, err = tls.LoadX509KeyPair(f.certificate, f.key)
	}
	if err != nil {
		return nil, nil, fmt.Errorf("--tls-cert and --tls-key: %w", err)
	}
	listener, err := net.Listen("tcp", string(f.address))
	if errors.Is(err, syscall.EADDRINUSE) {
		return nil, nil, fmt.Errorf("%s is in use, perhaps by another steno (choose another port, or 0 for a free one)", f.address)
	}
	if err != nil || f.certificate == "" {
		return listener, nil, err
	}
	certified = slices.DeleteFunc(slices.Clone(pair.Leaf.DNSNames), func(name string) bool { return strings.Contains(name, "*") })
	for _, ip := range pair.Leaf.IPAddresses {
		certified = append(certified, ip.String())
	}
	return tls.NewListener(listener, &tls.Config{Certificates: []tls.Certificate{pair}}), certified, nil
}

// names returns the hosts to allow besides loopback, and the host and port of the link.
func (f *siteFlags) names(at *net.TCPAddr, certified []string) (hosts []string, authority string) {
	hosts = slices.Concat([]string(f.hosts), certified)
	host, _, _ := net.SplitHostPort(string(f.address))
	switch {
	case at.IP.IsLoopback():
		host = at.IP.String()
	case !at.IP.IsUnspecified():
		hosts = append(hosts, host)
	case len(hosts) == 0:
		host = "127.0.0.1"
	default:
		if host, _, _ = net.SplitHostPort(hosts[0]); host == "" {
			host = strings.Trim(hosts[0], "[]")
		}
	}
	// A browser refuses a name that the certificate lacks.
	if len(certified) > 0 && !slices.Contains(certified, host) && !slices.Contains(f.hosts, host) {
		host = certified[0]
	}
	return hosts, net.JoinHostPort(host, strconv.Itoa(at.Port))
}

// exposure returns the warning for an address beyond loopback, or "".
func exposure(at *net.TCPAddr, hosts []string) string {
	if at.IP.IsLoopback() {
		return ""
	}
	warning := fmt.Sprintf("warning: other machines can reach port %d, and without TLS the token and the transcripts travel in the clear", at.Port)
	if len(hosts) == 0 {
		warning += "; their browsers are refused until --allow-host names this machine"
	}
	return warning
}

// live returns the sinks that show what streams into first: the follower, and the feed
// unless the store relays that itself.
func (s *site) live(first store.Store) (sinks []steno.Sink) {
	if s == nil {
		return nil
	}
	if _, relays := first.(store.Relay); !relays && s.feed != nil {
		sinks = append(sinks, s.feed)
	}
	if s.forwarder != nil {
		sinks = append(sinks, s.forwarder)
	}
	return sinks
}

// wait returns nil when ctx ends, or else why the site ended or that its store was replaced.
func (s *site) wait(ctx context.Context, served store.Store) error {
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-s.ended:
			return s.err
		case <-time.After(storePoll):
		}
		if err := checkReplaced(ctx, served); err != nil {
			return err
		}
	}
}

// close forwards what it can, shows the viewers the end, and frees the port.
func (s *site) close() error {
	if s != nil && s.forwarder != nil {
		s.forwarder.finish(s.stderr)
	}
	if s == nil || s.server == nil {
		return nil
	}
	err := s.feed.Close()
	ctx, cancel := context.WithTimeout(context.Background(), lastRequests)
	defer cancel()
	if s.server.Shutdown(ctx) != nil {
		_ = s.server.Close() // only the listener can fail, and it is closed
	}
	<-s.ended
	if !errors.Is(s.err, http.ErrServerClosed) {
		err = addError(err, s.err)
	}
	return err
}
