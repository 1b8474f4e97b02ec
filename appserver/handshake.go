package appserver

import (
	"cmp"
	"context"

	"github.com/steno/steno"
)

// connect returns an initialized connection that records, or ends the transport.
func connect(ctx context.Context, t transport, rec *steno.Recorder, o *Options) (*Conn, error) {
	c := newConn(ctx, t, rec, o)
	if err := c.initialize(ctx, o); err != nil {
		c.abort()
		return nil, err
	}
	return c, nil
}

func (c *Conn) initialize(ctx context.Context, o *Options) error {
	optOut := c.rec.OptOut()
	if c.rec.Emitting() {
		// Raw events are wanted for their bills; their items repeat the transcript.
		optOut = append(optOut, "rawResponseItem/completed")
	}
	return c.handshake(ctx, o, optOut)
}

func (c *Conn) handshake(ctx context.Context, o *Options, optOut []string) error {
	err := c.Call(ctx, "initialize", object{
		"clientInfo": object{"name": cmp.Or(o.ClientName, "steno"), "version": cmp.Or(o.ClientVersion, "0")},
		"capabilities": object{
			"experimentalApi":           c.experimental,
			"optOutNotificationMethods": optOut,
		},
	}, nil)
	if err != nil {
		return err
	}
	return c.notify(ctx, "initialized")
}
