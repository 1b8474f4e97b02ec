//go:build unix

package main

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/steno/steno/envelope"
	"github.com/steno/steno/rollout"
	"github.com/steno/steno/store/sqlite"
)

// show prints one thread that has a recorded session's 60 turns a hundred times over.
func (b *bench) show(ctx context.Context) error {
	const repeats = 100
	h, err := b.history(ctx, 1, 60)
	if err != nil {
		return err
	}
	paths, _ := filepath.Glob(h.home + "/sessions/*/*/*/*.jsonl") // the pattern is sound
	var session []envelope.Envelope
	for e, err := range rollout.ReadFile(paths[0], nil) {
		if err != nil {
			return err
		}
		if e.TurnID != "" || e.Kind == envelope.SessionStarted {
			session = append(session, e)
		}
	}
	s, err := sqlite.Open(ctx, h.store, nil)
	if err != nil {
		return err
	}
	var seq int64
	for n := 0; n < repeats && err == nil; n++ {
		batch := slices.Clone(session[min(n, 1):])
		for i := range batch {
			e := &batch[i]
			e.Seq = seq
			e.Recovered = false
			e.TurnID = fmt.Sprint(e.TurnID, n)
			e.Key = fmt.Sprint(e.Key, n)
			seq++
		}
		err = s.Write(ctx, batch)
	}
	if err := errors.Join(err, s.Close()); err != nil {
		return err
	}
	c, err := b.on(ctx, h, "show", "--format", "text", session[0].ThreadID)()
	if err == nil {
		b.report("show's peak memory", c.peakMiB, " MiB", target{atMost: 128}, "6,000 turns, %d envelopes, in %.1f s", seq, c.seconds)
	}
	return err
}
