// Package capacitor forwards transcripts to Kurrent's Capacitor, over SignalR.
//
// Give [New] to forward.Follow, and close it after the follower. It is written to the
// calls that Capacitor's own daemon makes, and tested against an ASP.NET Core hub that
// answers them. Capacitor itself has not been tried.
package capacitor

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"maps"
	"net/http"
	"os"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/steno/steno/forward"
)

const pingEvery = 7 * time.Second

// Options configure a [Client].
type Options struct {
	// Token returns the bearer token. It is asked anew for each connection.
	Token func(context.Context) (string, error)
	// Name is the daemon's on the server. The default is the host's.
	Name string
	// HTTPClient may be nil.
	HTTPClient *http.Client
}

// A Client is a [forward.Destination] and a [forward.Relay]. It connects when it has
// something to send, and again after a drop.
type Client struct {
	hub      string
	opts     Options
	instance string
	pinging  sync.WaitGroup
	// oversized is held while a message is sent that a stock hub would close the connection at.
	oversized sync.Mutex

	mu      sync.Mutex // held while connecting
	link    *link
	threads map[string]*thread
}

// A link is a connection on which the daemon is registered.
type link struct {
	*connection
	bound sync.Map // the ids of its threads, each with its agent's id
}

// New returns a client of the server at address, which is https:// or on loopback.
func New(address string, opts *Options) (*Client, error) {
	u, err := forward.ParseAddress(address)
	if err != nil {
		return nil, err
	}
	c := &Client{hub: u.String() + "/hubs/sessions", instance: rand.Text(), threads: map[string]*thread{}}
	if opts != nil {
		c.opts = *opts
	}
	host, _ := os.Hostname() // without one, the next name will do
	c.opts.Name = cmp.Or(c.opts.Name, host, "steno")
	c.opts.HTTPClient = forward.HTTPClient(c.opts.HTTPClient)
	return c, nil
}

// Close ends the connection. It ends no session, since a thread can be resumed.
func (c *Client) Close() error {
	c.mu.Lock()
	if c.link != nil {
		c.link.close()
	}
	c.mu.Unlock()
	c.pinging.Wait()
	return nil
}

// connect returns the link, and makes one if the last has ended.
func (c *Client) connect(ctx context.Context) (*link, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.link != nil && c.link.ctx.Err() == nil {
		return c.link, nil
	}
	ctx, cancel := context.WithTimeout(ctx, silence)
	defer cancel()
	var token string
	var err error
	if c.opts.Token != nil {
		token, err = c.opts.Token(ctx)
	}
	if err != nil {
		return nil, err
	}
	connection, err := dial(ctx, c.opts.HTTPClient, c.hub, token)
	if err != nil {
		return nil, err
	}
	live := []string{}
	for _, id := range slices.Sorted(maps.Keys(c.threads)) {
		live = append(live, agentID(id))
	}
	// With room for no agents, the server is not to launch any here.
	err = connection.call(ctx, nil, "DaemonConnect", map[string]any{
		"name": c.opts.Name, "platform": runtime.GOOS, "repo_paths": []string{}, "max_agents": 0,
		"live_agent_ids": live, "instance_id": c.instance,
	})
	if err != nil {
		connection.close()
		return nil, err
	}
	c.link = &link{connection: connection}
	c.pinging.Go(func() { ping(connection) })
	return c.link, nil
}

// ping keeps a connection alive, and closes it once the server no longer knows it.
func ping(c *connection) {
	defer c.close()
	ticker := time.NewTicker(pingEvery)
	defer ticker.Stop()
	for {
		select {
		case <-c.ctx.Done():
			return
		case <-ticker.C:
		}
		known := true
		err := c.call(c.ctx, &known, "DaemonPing")
		if !known || err != nil && !errors.As(err, new(*hubError)) {
			return
		}
	}
}
