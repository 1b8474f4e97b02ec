// Mirror forwards Codex's traffic, read from standard input, to a server over
// HTTP. Its tests show how a daemon's CI holds that against the mirror of the server.
//
//	go run ./examples/mirror URL < capture.jsonl
package main

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"log"
	"log/slog"
	"net/http"
	"net/url"
	"os"
	"time"

	"github.com/steno/steno"
	"github.com/steno/steno/forward"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: mirror URL < capture.jsonl")
	}
	if err := run(context.Background(), endpoint(os.Args[1]), os.Stdin); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, transport forward.Transport, traffic io.Reader) (err error) {
	sink := forward.New(transport, &forward.Options{Logger: slog.Default()})
	defer sink.Close()
	rec := steno.New(sink, &steno.Options{Emit: true})

	lines := bufio.NewScanner(traffic)
	lines.Buffer(nil, 64<<20)
	for err == nil && lines.Scan() {
		err = rec.Received(ctx, lines.Bytes())
	}
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	return cmp.Or(rec.Close(ctx), err, lines.Err())
}

// An endpoint is the URL that batches are posted to.
type endpoint string

func (e endpoint) Send(ctx context.Context, threadID string, batch []byte) ([]byte, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, string(e)+"?thread="+url.QueryEscape(threadID), bytes.NewReader(batch))
	if err != nil {
		return nil, fmt.Errorf("%w: %w", forward.ErrRejected, err)
	}
	req.Header.Set("Content-Type", "application/json")
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	switch resp.StatusCode {
	case http.StatusOK:
		return io.ReadAll(io.LimitReader(resp.Body, 1<<20))
	case http.StatusForbidden, http.StatusRequestEntityTooLarge:
		return nil, fmt.Errorf("%w: %s", forward.ErrRejected, resp.Status)
	}
	return nil, fmt.Errorf("the server answered %s", resp.Status)
}
