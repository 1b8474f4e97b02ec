package ingest

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/steno/steno"
	"github.com/steno/steno/forward"
)

// A Client sends to a [Handler]. It is a [forward.Destination] for a follower, and a
// [forward.Transport] for a sink.
type Client struct {
	*forward.Server
	address, token string
	http           *http.Client
}

// batches leave room for the session_started that a merge puts first.
var batches = &forward.Options{BatchCount: maxPerRequest - 1, SendTimeout: 2 * time.Minute}

// NewClient returns a client of the server at address, which is https:// or on loopback.
// httpClient may be nil.
func NewClient(address, token string, httpClient *http.Client) (*Client, error) {
	u, err := forward.ParseAddress(address)
	if err != nil {
		return nil, err
	}
	c := &Client{address: u.String(), token: token, http: forward.HTTPClient(httpClient)}
	c.Server = forward.Over(c, batches)
	return c, nil
}

// Send implements [forward.Transport].
func (c *Client) Send(ctx context.Context, threadID string, batch []byte) ([]byte, error) {
	return c.post(ctx, batchRoute+"?thread="+url.QueryEscape(threadID), batch)
}

// Positions implements [forward.Auditor].
func (c *Client) Positions(ctx context.Context, threadIDs []string) (map[string]int64, error) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	request, _ := json.Marshal(threadsRequest{threadIDs}) // strings always encode
	data, err := c.post(ctx, positionsRoute, request)
	if err != nil {
		return nil, err
	}
	var answer positionsAnswer
	if json.Unmarshal(data, &answer) != nil || answer.Positions == nil {
		return nil, fmt.Errorf("%s does not answer as steno serve --ingest does", c.address)
	}
	return answer.Positions, nil
}

// Heartbeat implements [steno.Heartbeater], so that a quiet turn stays running on the server.
func (c *Client) Heartbeat(ctx context.Context, threadIDs []string) error {
	ctx, cancel := context.WithTimeout(ctx, steno.HeartbeatInterval)
	defer cancel()
	for ids := range slices.Chunk(threadIDs, maxPerRequest) {
		request, _ := json.Marshal(threadsRequest{ids}) // strings always encode
		if _, err := c.post(ctx, heartbeatRoute, request); err != nil {
			return err
		}
	}
	return nil
}

// These refusals are the ones that a merge may get past.
var (
	errDeleted  = fmt.Errorf("%w, as it was deleted there", forward.ErrRejected)
	errConflict = fmt.Errorf("%w", forward.ErrServerAhead)
)

// reasons has what each code means to a sender. Any other refusal is worth trying again.
var reasons = map[string]error{
	codeBadRequest:   forward.ErrRejected,
	codeForbidden:    forward.ErrRejected,
	codeDamaged:      forward.ErrRejected,
	codeConflict:     errConflict,
	codeDeleted:      errDeleted,
	codeTooLarge:     forward.ErrTooLarge,
	codeUnauthorized: forward.ErrUnauthorized,
}

func (c *Client) post(ctx context.Context, route string, body []byte) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.address+route, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "Bearer "+c.token)
	request.Header.Set("Content-Type", "application/json")
	if len(body) > 2<<20 { // so that a refusal comes before the body, and is not lost with it
		request.Header.Set("Expect", "100-continue")
	}
	response, err := c.http.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	data, err := io.ReadAll(io.LimitReader(response.Body, 4<<20))
	if err != nil || response.StatusCode == http.StatusOK {
		return data, err
	}
	var answer struct{ Error refusal }
	_ = json.Unmarshal(data, &answer) // a proxy's page leaves it empty
	switch reason := reasons[answer.Error.Code]; {
	case reason != nil:
		return nil, fmt.Errorf("%w: %.300s", reason, answer.Error.Message)
	case response.StatusCode == http.StatusRequestEntityTooLarge:
		return nil, forward.ErrTooLarge
	case answer.Error.Message != "":
		return nil, fmt.Errorf("%s: %.300s", c.address, answer.Error.Message)
	}
	return nil, fmt.Errorf("%s answers %s, and not as steno serve --ingest does", c.address, response.Status)
}
