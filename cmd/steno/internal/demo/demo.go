// Package demo plays the session that "steno demo" shows. It is a capture of real
// Codex, whose commands and patches really ran; the model's part is scripted.
package demo

import (
	"bytes"
	"context"
	_ "embed"
	"errors"
	"io"
	"time"

	"github.com/tidwall/gjson"

	"github.com/steno/steno"
	"github.com/steno/steno/envelope"
	"github.com/steno/steno/internal/capture"
)

//go:embed session.jsonl.gz
var session []byte

// typing is the rest before each prompt, which the recording's client did not need.
const typing = 2 * time.Second

// Play records the session into sink as if it were happening now, at its own pace.
// If ctx ends first, it closes the transcript there and returns ctx's error.
func Play(ctx context.Context, sink steno.Sink) error {
	rec := steno.New(sink, &steno.Options{Emit: true, Redact: func(e *envelope.Envelope) { e.Time = time.Now() }})
	return errors.Join(play(ctx, rec), rec.Close(context.WithoutCancel(ctx)))
}

func play(ctx context.Context, rec *steno.Recorder) error {
	in, err := capture.NewReader(bytes.NewReader(session), 0)
	if err != nil {
		return err
	}
	due, last := time.Now(), int64(0)
	for {
		m, err := in.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if at := gjson.GetBytes(m.Text, "emittedAtMs").Int(); at > last {
			if last != 0 {
				due = due.Add(time.Duration(at-last) * time.Millisecond)
			}
			last = at
		}
		give := rec.Received
		if m.Sent {
			give = rec.Sent
			if gjson.GetBytes(m.Text, "method").Str == "turn/start" {
				due = due.Add(typing)
			}
		}
		select {
		case <-time.After(time.Until(due)):
		case <-ctx.Done():
			return ctx.Err()
		}
		if err := give(ctx, m.Text); err != nil {
			return err
		}
	}
}
