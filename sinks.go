package steno

import (
	"context"
	"io"
	"sync"

	"github.com/steno/steno/envelope"
)

// SinkFunc makes a function a [Sink].
type SinkFunc func(ctx context.Context, batch []envelope.Envelope) error

// Write calls f.
func (f SinkFunc) Write(ctx context.Context, batch []envelope.Envelope) error { return f(ctx, batch) }

// JSONLines returns a sink that writes each envelope to w as a line of JSON. It
// hands w whole lines, holds nothing back, and can be shared by recorders. A write
// to w cannot be cancelled: if one hangs, the recorder stalls and leaves it behind.
func JSONLines(w io.Writer) Sink { return &jsonLines{w: w} }

type jsonLines struct {
	mu    sync.Mutex
	w     io.Writer
	lines []byte
}

func (s *jsonLines) Write(_ context.Context, batch []envelope.Envelope) (err error) {
	const chunk = 256 << 10
	s.mu.Lock()
	defer s.mu.Unlock()
	lines := s.lines[:0]
	for i := range batch {
		if lines, err = batch[i].AppendJSON(lines); err != nil {
			return err
		}
		if lines = append(lines, '\n'); len(lines) >= chunk || i == len(batch)-1 {
			if _, err = s.w.Write(lines); err != nil {
				return err
			}
			lines = lines[:0]
		}
	}
	if cap(lines) <= 4*chunk {
		s.lines = lines
	}
	return nil
}
