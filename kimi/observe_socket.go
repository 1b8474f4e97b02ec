package kimi

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/coder/websocket"
	"github.com/tidwall/gjson"
)

const (
	// patience is how long the server may be silent, though it pings every 10 s, or
	// take to answer a request.
	patience = time.Minute
	// A feed that holds more than this is dropped. Its cursors bring the rest back.
	maxFeedFrames = 1 << 16
	maxFeedBytes  = 128 << 20
)

// A feed is the server's WebSocket. It reads ahead, so that pings are answered
// however slow the sink is.
type feed struct {
	conn *websocket.Conn
	// frames is closed after the last one, when err says why.
	frames chan []byte
	err    error
	held   atomic.Int64
}

func (c *client) openFeed(ctx context.Context) (*feed, error) {
	dialing, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	//nolint:bodyclose // The library owns the body.
	conn, _, err := websocket.Dial(dialing, c.url("/ws"), &websocket.DialOptions{HTTPClient: c.http, HTTPHeader: c.header()})
	if err != nil {
		return nil, err
	}
	conn.SetReadLimit(maxFeedBytes)
	f := &feed{conn: conn, frames: make(chan []byte, maxFeedFrames)}
	go func() {
		defer close(f.frames)
		for f.err == nil {
			f.err = f.read(ctx)
		}
		_ = conn.CloseNow()
	}()
	return f, nil
}

func (f *feed) read(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	_, data, err := f.conn.Read(ctx)
	switch {
	case err != nil:
		return fmt.Errorf("reading the stream: %w", err)
	case gjson.GetBytes(data, "type").Str == "ping":
		return f.send(ctx, "pong", "", map[string]any{"nonce": json.RawMessage(cmp.Or(gjson.GetBytes(data, "payload.nonce").Raw, "null"))})
	case len(f.frames) == cap(f.frames) || f.held.Add(int64(len(data))) > maxFeedBytes:
		return errors.New("the sink is too far behind the stream")
	}
	f.frames <- data
	return nil
}

func (f *feed) send(ctx context.Context, kind, id string, payload map[string]any) error {
	data, err := json.Marshal(struct {
		Type    string         `json:"type"`
		ID      string         `json:"id,omitempty"`
		Payload map[string]any `json:"payload"`
	}{kind, id, payload})
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	return f.conn.Write(ctx, websocket.MessageText, data)
}

// close returns once the feed has stopped reading.
func (f *feed) close() {
	_ = f.conn.CloseNow()
	for range f.frames { //nolint:revive // Draining is the wait.
	}
}
