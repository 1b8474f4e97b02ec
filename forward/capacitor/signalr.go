package capacitor

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"sync"
	"time"

	"github.com/coder/websocket"

	"github.com/steno/steno/forward"
)

// The types of message in SignalR's JSON hub protocol, each of which ends in separator.
const (
	invocation = 1
	completion = 3
	closing    = 7

	separator = "\x1e"
)

// silence is how long the hub may say nothing. It pings more often.
const silence = 30 * time.Second

type message struct {
	Type      int             `json:"type"`
	ID        string          `json:"invocationId,omitempty"`
	Target    string          `json:"target,omitempty"`
	Arguments []any           `json:"arguments,omitzero"`
	Result    json.RawMessage `json:"result,omitempty"`
	Error     string          `json:"error,omitempty"`
}

// A hubError is the hub's refusal of one call. The connection lives on.
type hubError struct{ method, text string }

func (e *hubError) Error() string { return fmt.Sprintf("the hub refuses %s: %.300s", e.method, e.text) }

// A connection is one WebSocket to a SignalR hub. It is safe for concurrent use.
type connection struct {
	socket *websocket.Conn
	// ctx ends with the connection, and its cause says why.
	ctx     context.Context
	end     context.CancelCauseFunc
	reading sync.WaitGroup

	mu      sync.Mutex
	lastID  int
	waiting map[string]chan message
}

// dial negotiates, connects and shakes hands. ctx bounds only that.
func dial(ctx context.Context, client *http.Client, hub, token string) (*connection, error) {
	header := http.Header{}
	if token != "" {
		header.Set("Authorization", "Bearer "+token)
	}
	id, err := negotiate(ctx, client, hub, header)
	if err != nil {
		return nil, err
	}
	socket, _, err := websocket.Dial(ctx, hub+"?id="+url.QueryEscape(id), &websocket.DialOptions{HTTPClient: client, HTTPHeader: header})
	if err != nil {
		return nil, err
	}
	socket.SetReadLimit(1 << 20)
	c := &connection{socket: socket, waiting: map[string]chan message{}}
	c.ctx, c.end = context.WithCancelCause(context.Background())
	// The answer to the handshake is the one message without a type or an id.
	shaken := make(chan message, 1)
	c.waiting[""] = shaken
	c.reading.Go(func() { c.end(c.read()) })
	if _, err := c.await(ctx, "the handshake", []byte(`{"protocol":"json","version":1}`), shaken); err != nil {
		c.close()
		return nil, err
	}
	return c, nil
}

func negotiate(ctx context.Context, client *http.Client, hub string, header http.Header) (connectionToken string, _ error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, hub+"/negotiate?negotiateVersion=1", nil)
	if err != nil {
		return "", err
	}
	request.Header = header
	response, err := client.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	if response.StatusCode == http.StatusUnauthorized || response.StatusCode == http.StatusForbidden {
		return "", forward.ErrUnauthorized
	}
	var answer struct{ ConnectionToken, ConnectionID string }
	_ = json.NewDecoder(io.LimitReader(response.Body, 1<<20)).Decode(&answer) // what is no answer leaves it empty
	if id := cmp.Or(answer.ConnectionToken, answer.ConnectionID); id != "" {
		return id, nil
	}
	return "", fmt.Errorf("%s answers %s, and not with a SignalR connection", hub, response.Status)
}

func (c *connection) read() error {
	for {
		ctx, cancel := context.WithTimeout(c.ctx, silence)
		_, data, err := c.socket.Read(ctx)
		cancel()
		if err != nil {
			return fmt.Errorf("the connection to the hub was lost: %w", err)
		}
		for record := range bytes.SplitSeq(bytes.TrimSuffix(data, []byte(separator)), []byte(separator)) {
			var m message
			if err := json.Unmarshal(record, &m); err != nil {
				return fmt.Errorf("the hub does not speak JSON: %w", err)
			}
			if err := c.handle(m); err != nil {
				return err
			}
		}
	}
}

func (c *connection) handle(m message) error {
	switch m.Type {
	case 0, completion:
		c.mu.Lock()
		defer c.mu.Unlock()
		if answer := c.waiting[m.ID]; answer != nil {
			delete(c.waiting, m.ID)
			answer <- m
		}
	case invocation:
		if m.ID != "" { // the hub awaits a result
			refusal, _ := json.Marshal(message{Type: completion, ID: m.ID, Error: "steno only records"})
			return c.write(c.ctx, refusal)
		}
	case closing:
		return fmt.Errorf("the hub has closed the connection: %.300s", m.Error)
	}
	return nil
}

func (c *connection) write(ctx context.Context, data []byte) error {
	return c.socket.Write(ctx, websocket.MessageText, append(data, separator...))
}

// call invokes a method, and decodes its result, if it has one, into result unless that is nil.
func (c *connection) call(ctx context.Context, result any, method string, arguments ...any) error {
	answer := make(chan message, 1)
	c.mu.Lock()
	c.lastID++
	id := strconv.Itoa(c.lastID)
	c.waiting[id] = answer
	c.mu.Unlock()

	var data bytes.Buffer
	encoder := json.NewEncoder(&data)
	encoder.SetEscapeHTML(false) // or a batch would grow past its size
	if err := encoder.Encode(message{Type: invocation, ID: id, Target: method, Arguments: append([]any{}, arguments...)}); err != nil {
		return err
	}
	m, err := c.await(ctx, method, data.Bytes(), answer)
	if err != nil || result == nil || m.Result == nil {
		return err
	}
	return json.Unmarshal(m.Result, result)
}

// await sends data and waits for its answer. Giving up ends the connection, since the hub
// takes calls in order.
func (c *connection) await(ctx context.Context, what string, data []byte, answer <-chan message) (message, error) {
	ctx, cancel := context.WithTimeout(ctx, silence)
	defer cancel()
	if err := c.write(ctx, data); err != nil {
		c.end(err)
	}
	select {
	case m := <-answer:
		if m.Error != "" {
			return m, &hubError{what, m.Error}
		}
		return m, nil
	case <-ctx.Done():
		c.end(fmt.Errorf("waiting for %s: %w", what, ctx.Err()))
	case <-c.ctx.Done():
	}
	return message{}, context.Cause(c.ctx)
}

func (c *connection) close() {
	c.end(errors.New("the connection is closed"))
	_ = c.socket.CloseNow() // it may be closed already
	c.reading.Wait()
}
