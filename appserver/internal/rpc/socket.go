package rpc

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"

	"github.com/coder/websocket"
	"github.com/sourcegraph/jsonrpc2"
	"github.com/tidwall/gjson"

	"github.com/steno/steno/agent"
	"github.com/steno/steno/internal/capture/lines"
)

// A socket is the transport to a shared server: one message a WebSocket frame.
type socket struct {
	*endpoint
	ws      *websocket.Conn
	limit   int
	message bytes.Buffer
	// open ends to cut the connection, which Codex takes no harm from.
	open context.Context
	cut  context.CancelFunc
}

// Dial connects to a shared server. ctx bounds only that.
func Dial(ctx context.Context, address string, o Options) (*Conn, error) {
	e, err := newEndpoint(address, &o)
	if err != nil {
		return nil, err
	}
	header := http.Header{}
	if e.token != "" {
		header.Set("Authorization", "Bearer "+e.token)
	}
	ws, response, err := websocket.Dial(ctx, e.url, &websocket.DialOptions{
		HTTPHeader: header,
		HTTPClient: &http.Client{
			Transport:     e.transport,
			Timeout:       o.callTimeout(),
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		},
		CompressionMode: websocket.CompressionDisabled, // Codex 0.147 refuses the offer
	})
	switch status := cmp.Or(response, &http.Response{}).StatusCode; {
	case status == http.StatusUnauthorized && e.token == "":
		return nil, fmt.Errorf("%s: %w: it needs a token", e.name, agent.ErrUnauthorized)
	case status == http.StatusUnauthorized:
		return nil, fmt.Errorf("%s: %w: it does not accept the token", e.name, agent.ErrUnauthorized)
	case status/100 == 3:
		return nil, fmt.Errorf("%s: the server redirects (%d); give the final address", e.name, status)
	case err != nil:
		return nil, fmt.Errorf("%s: %w", e.name, e.discreet(err))
	}
	ws.SetReadLimit(-1) // its limit would end the connection
	s := &socket{endpoint: e, ws: ws, limit: cmp.Or(max(o.MaxLine, 0), lines.DefaultMax)}
	s.open, s.cut = context.WithCancel(context.WithoutCancel(ctx))
	return New(ctx, s, o), nil
}

// Server returns the address of a shared server, without the parts that may be secret.
func (c *Conn) Server() string { return c.transport.(*socket).name }

func (s *socket) Receive() ([]byte, error) {
	const worthKeeping = 1 << 20
	s.message.Reset()
	if s.message.Cap() > worthKeeping {
		s.message = bytes.Buffer{}
	}
	var excess int64
	_, r, err := s.ws.Reader(s.open)
	if err == nil {
		_, err = s.message.ReadFrom(io.LimitReader(r, int64(s.limit)))
	}
	if err == nil && s.message.Len() == s.limit {
		excess, err = io.Copy(io.Discard, r)
	}
	switch {
	case err != nil:
		s.cut()
		_ = s.ws.CloseNow()
		return nil, fmt.Errorf("%w: %v", ErrDropped, s.discreet(err)) //nolint:errorlint // the cause may be a context of ours
	case excess > 0:
		return s.tooLong(&lines.TooLongError{Size: s.limit + int(excess), Max: s.limit})
	}
	return s.message.Bytes(), nil
}

// tooLong turns a response that was skipped into a refusal, so that its call fails
// at once. It goes by the part that was read.
func (s *socket) tooLong(err *lines.TooLongError) ([]byte, error) {
	head := gjson.GetManyBytes(s.message.Bytes(), "id", "result")
	if !head[0].Exists() || !head[1].Exists() {
		return nil, err
	}
	return fmt.Appendf(nil, `{"id":%s,"error":{"code":%d,"message":%q}}`, head[0].Raw, jsonrpc2.CodeInternalError, "the response's "+err.Error()), nil
}

func (s *socket) Send(message []byte) error {
	return s.ws.Write(s.open, websocket.MessageText, message)
}

func (s *socket) HangUp() { s.cut() }
func (s *socket) Abort()  { s.cut() }
