//go:build unix

package main

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"os"

	"github.com/sourcegraph/jsonrpc2"
	"github.com/tidwall/gjson"
)

// readSize is what every baseline reads at a time, as steno does.
const readSize = 128 << 10

// params is what a client would take from a notification.
type params struct {
	ThreadID string `json:"threadId"`
	TurnID   string `json:"turnId"`
	ItemID   string `json:"itemId"`
	Delta    string `json:"delta"`
	Item     *struct {
		Type   string `json:"type"`
		ID     string `json:"id"`
		Text   string `json:"text"`
		Output string `json:"aggregatedOutput"`
	} `json:"item"`
}

func eachLine(path string, use func(line []byte) error) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	lines := bufio.NewScanner(file)
	lines.Buffer(make([]byte, readSize), 256<<20)
	for err == nil && lines.Scan() {
		err = use(lines.Bytes())
	}
	return errors.Join(err, lines.Err(), file.Close())
}

// floor reads lines and validates them, which is the least that a validating reader does.
func floor(paths ...string) (err error) {
	for _, path := range paths {
		err = errors.Join(err, eachLine(path, func(line []byte) error {
			if !gjson.ValidBytes(line) {
				return errors.New(path + " has a broken line")
			}
			return nil
		}))
	}
	return err
}

// standard decodes each line's method, and then its params.
func standard(path string) error {
	return eachLine(path, func(line []byte) error {
		var message struct {
			Method string          `json:"method"`
			Params json.RawMessage `json:"params"`
		}
		if err := json.Unmarshal(line, &message); err != nil || message.Method == "" {
			return err
		}
		return json.Unmarshal(message.Params, new(params))
	})
}

// rpc has a jsonrpc2 connection deliver each notification into a struct.
func rpc(ctx context.Context, path string, notifications int) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	stream := jsonrpc2.NewPlainObjectStream(struct {
		io.Reader
		io.WriteCloser
	}{bufio.NewReaderSize(file, readSize), file})
	var h handler
	conn := jsonrpc2.NewConn(ctx, stream, &h, jsonrpc2.SetLogger(log.New(io.Discard, "", 0)))
	<-conn.DisconnectNotify()
	if h.delivered != notifications {
		return fmt.Errorf("jsonrpc2 delivered %d notifications of %d", h.delivered, notifications)
	}
	return h.err
}

type handler struct {
	delivered int
	err       error
}

func (h *handler) Handle(_ context.Context, _ *jsonrpc2.Conn, req *jsonrpc2.Request) {
	h.delivered++
	h.err = cmp.Or(h.err, json.Unmarshal(*req.Params, new(params)))
}
