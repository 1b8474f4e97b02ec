package appserver

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"time"

	"github.com/steno/steno"
	"github.com/steno/steno/appserver/internal/rpc"
)

// DialOptions configures a connection to a shared server. Nil, like the zero
// value, means the defaults.
type DialOptions struct {
	// Token is the bearer token that the server asks for, if any. It travels only
	// over wss://, a unix socket or loopback, and appears in no error or log.
	Token string
	// TokenFile names a file that holds the token, and wins over Token. It is read
	// for each connection, so the token can be replaced.
	TokenFile string
	// TLS configures wss://. Nil trusts the system's roots.
	TLS *tls.Config

	// Handler answers Codex's requests. Nil answers none, and leaves them to the
	// thread's owner: Codex asks every subscriber, and takes the first answer.
	Handler Handler

	// These mean what they do in [Options]. CallTimeout also bounds the connecting, and
	// a response over MaxLine fails its call.
	ClientName, ClientVersion string
	Experimental              bool
	CallTimeout               time.Duration
	MaxLine                   int
}

func (d DialOptions) rpc() rpc.Options {
	return rpc.Options{
		Token: d.Token, TokenFile: d.TokenFile, TLS: d.TLS, ClientName: d.ClientName, ClientVersion: d.ClientVersion,
		Experimental: d.Experimental, CallTimeout: d.CallTimeout, MaxLine: d.MaxLine,
	}
}

// Dial connects to a Codex app-server that others may use too, and initializes
// the connection. ctx bounds only that. The address is ws://HOST:PORT, a wss://
// URL, unix://PATH, or unix:// alone for the socket in $CODEX_HOME. rec is as for
// [Spawn].
//
// The server outlives the connection: [Conn.Close] interrupts nothing, and turns
// that are running stay open in the transcript if the recorder is then stopped with
// [steno.Recorder.Detach]. The server drops a client that falls behind, and Dial
// does not reconnect; to record a server, use [Observe].
func Dial(ctx context.Context, rec *steno.Recorder, address string, opts *DialOptions) (*Conn, error) {
	if rec == nil {
		return nil, errors.New("connecting to Codex: the recorder is nil")
	}
	d := orZero(opts)
	d.Experimental = d.Experimental || rec.Emitting()
	wire, err := rpc.Dial(ctx, address, d.rpc())
	if err != nil {
		return nil, fmt.Errorf("connecting to Codex: %w", err)
	}
	return newConn(wire, rec, d.Handler, nil).initialize(ctx)
}
