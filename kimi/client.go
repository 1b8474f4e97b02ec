package kimi

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"path/filepath"
	"strings"
)

const (
	tokenFile = "server.token"
	apiPath   = "/api/v1"
	// maxBody is the most bytes that the server reads of a request. It answers a longer
	// one as an internal error, which would leave its effect unknown.
	maxBody = 1 << 20
)

// Codes of the server's errors.
const (
	codeUnauthorized   = 40101
	codeUnknownSession = 40401
)

// ErrUnauthorized is wrapped by the error of a server that refuses the token.
var ErrUnauthorized = errors.New("the server refuses the token")

// An apiError is the server's own no. Most come with HTTP status 200.
type apiError struct {
	Status int // of HTTP
	Code   int // zero if the answer had none, as for an unknown route
	Msg    string
}

func (e *apiError) Error() string {
	if e.Code == 0 {
		return fmt.Sprintf("the server answers HTTP %d", e.Status)
	}
	return fmt.Sprintf("the server answers %q (code %d)", e.Msg, e.Code)
}

func (e *apiError) Is(target error) bool {
	return target == ErrUnauthorized && e.Code == codeUnauthorized
}

// hasCode reports whether err is the server's error with that code.
func hasCode(err error, code int) bool {
	e, ok := errors.AsType[*apiError](err)
	return ok && e.Code == code
}

// A dialError means that no connection was made, so that nothing was sent.
type dialError struct{ error }

func (e dialError) Unwrap() error { return e.error }

// A client calls one server's REST API. It keeps no connection between calls,
// so it needs no closing, and net/http never repeats a request for it.
type client struct {
	server Server
	token  string
	// home is the folder that has the token and the sessions.
	home string
	// http reaches loopback only, uses no proxy and follows no redirect.
	http *http.Client
}

// connect discovers the server and reads its token.
func connect(ctx context.Context, opts *DiscoverOptions) (*client, error) {
	server, err := Discover(ctx, opts)
	if err != nil {
		return nil, err
	}
	home, err := opts.home()
	if err != nil {
		return nil, err
	}
	path := filepath.Join(home, tokenFile)
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("reading the server's token: %w", err)
	}
	c := newClient(server, opts)
	c.home = home
	c.token = strings.TrimSpace(string(text))
	if c.token == "" || strings.ContainsFunc(c.token, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return nil, fmt.Errorf("%s holds no token", path)
	}
	return c, nil
}

// newClient returns a client without a token.
func newClient(server Server, opts *DiscoverOptions) *client {
	dial := opts.dial
	if dial == nil {
		dial = new(net.Dialer).DialContext
	}
	return &client{server: server, http: &http.Client{
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		Transport: &http.Transport{
			DisableKeepAlives: true,
			DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
				if to, err := netip.ParseAddrPort(address); err != nil || !to.Addr().IsLoopback() {
					return nil, dialError{fmt.Errorf("%s is not a loopback address", address)}
				}
				conn, err := dial(ctx, network, address)
				if err != nil {
					return nil, dialError{err}
				}
				return conn, nil
			},
		},
	}}
}

// url returns the address of a path below /api/v1.
func (c *client) url(path string) string { return c.server.URL + apiPath + path }

// header returns the headers that authorize a request.
func (c *client) header() http.Header {
	if c.token == "" {
		return http.Header{}
	}
	return http.Header{"Authorization": {"Bearer " + c.token}}
}

// sessionPath returns the path of a session, to which "/prompts" and the like are added.
func sessionPath(id string) string { return "/sessions/" + url.PathEscape(id) }

// get decodes the data at path, which may have a query, into out unless that is nil.
func (c *client) get(ctx context.Context, path string, out any) error {
	return c.call(ctx, http.MethodGet, path, nil, out)
}

// post sends in as JSON, and decodes the answer's data into out unless that is nil.
func (c *client) post(ctx context.Context, path string, in, out any) error {
	body, err := json.Marshal(in)
	if err != nil {
		return err
	}
	if len(body) > maxBody {
		return refusal(fmt.Sprintf("the request has %d bytes as JSON, and Kimi Code takes %d", len(body), maxBody))
	}
	return c.call(ctx, http.MethodPost, path, bytes.NewReader(body), out)
}

func (c *client) call(ctx context.Context, method, path string, body io.Reader, out any) error {
	req, err := http.NewRequestWithContext(ctx, method, c.url(path), body)
	if err != nil {
		return err
	}
	req.Header = c.header()
	if body != nil {
		req.Header.Set("Content-Type", "application/json")
	}
	resp, err := c.http.Do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if err := decodeAnswer(resp, out); err != nil {
		return fmt.Errorf("%s %s: %w", method, req.URL.EscapedPath(), err)
	}
	return nil
}

func decodeAnswer(resp *http.Response, out any) error {
	var answer struct {
		Code *int            `json:"code"`
		Msg  string          `json:"msg"`
		Data json.RawMessage `json:"data"`
	}
	err := json.NewDecoder(resp.Body).Decode(&answer)
	switch {
	case err == nil && answer.Code != nil && *answer.Code != 0:
		return &apiError{Status: resp.StatusCode, Code: *answer.Code, Msg: answer.Msg}
	case resp.StatusCode/100 != 2:
		return &apiError{Status: resp.StatusCode}
	case err != nil:
		return fmt.Errorf("reading the answer: %w", err)
	case answer.Code == nil:
		return errors.New("the answer has no code, so it is not Kimi Code's")
	case out == nil:
		return nil
	}
	return json.Unmarshal(answer.Data, out)
}
