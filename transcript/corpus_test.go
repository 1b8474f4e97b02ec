package transcript_test

import (
	"bytes"
	"context"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/steno/steno"
	"github.com/steno/steno/envelope"
	"github.com/steno/steno/internal/capture"
	"github.com/steno/steno/internal/testkit/corpus"
	"github.com/steno/steno/transcript"
)

// Real recordings converge, and lack nothing unless Codex was killed.
func TestRecordings(t *testing.T) {
	for _, r := range corpus.All(t) {
		if !r.Real() {
			continue
		}
		t.Run(r.Name, func(t *testing.T) {
			t.Parallel()
			c := capture.Capture{Stream: capture.File{Reader: bytes.NewReader(r.Stream(t))}}
			if client := r.Client(t); client != nil {
				c.Client.Reader = bytes.NewReader(client)
			}
			threads := map[string][]envelope.Envelope{}
			keep := steno.SinkFunc(func(_ context.Context, batch []envelope.Envelope) error {
				for _, e := range batch {
					threads[e.ThreadID] = append(threads[e.ThreadID], e)
				}
				return nil
			})
			if _, err := capture.Replay(t.Context(), c, keep, steno.Options{}); err != nil {
				t.Fatal(err)
			}

			for _, envs := range threads {
				both := fold(envs)
				canonical := fold(slices.DeleteFunc(envs, func(e envelope.Envelope) bool { return e.Ephemeral }))
				if diff := cmp.Diff(view(canonical), view(both), exported); diff != "" {
					t.Errorf("(-canonical +both lanes):\n%s", diff)
				}
				for _, f := range both.Verdict() {
					if f.Code == transcript.StillRunning || f.Severity != transcript.Warning && f.Code != transcript.LostTurn {
						t.Errorf("%+v", f)
					}
				}
			}
		})
	}
}
