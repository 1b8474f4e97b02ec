package render_test

import (
	"bytes"
	"context"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/steno/steno"
	"github.com/steno/steno/cmd/steno/internal/render"
	"github.com/steno/steno/envelope"
	"github.com/steno/steno/internal/capture"
	"github.com/steno/steno/internal/testkit/corpus"
)

// replay returns both lanes of a recording.
func replay(t *testing.T, r corpus.Recording) (envs []envelope.Envelope) {
	t.Helper()
	c := capture.Capture{Stream: capture.File{Reader: bytes.NewReader(r.Stream(t))}}
	if client := r.Client(t); client != nil {
		c.Client.Reader = bytes.NewReader(client)
	}
	keep := steno.SinkFunc(func(_ context.Context, batch []envelope.Envelope) error {
		envs = append(envs, batch...)
		return nil
	})
	if _, err := capture.Replay(t.Context(), c, keep, steno.Options{}); err != nil {
		t.Fatal(err)
	}
	return envs
}

// The recording's truth vouches for each golden file: all that was said is in it.
func TestRecordings(t *testing.T) {
	for _, name := range []string{
		"approval-declined", "command-fail", "command-stream", "http-500-failed", "interrupt-message", "killed-command",
		"mcp", "multi-turn", "patch", "reasoning", "review", "rollback", "subagent", "two-threads", "update-plan", "web-search",
	} {
		t.Run(name, func(t *testing.T) {
			r := corpus.Get(t, path.Join("0.177.3", name))
			got := text(t, render.Options{}, replay(t, r))
			pin(t, name, got)
			for _, thread := range r.Truth(t).Threads {
				for _, said := range slices.Concat(thread.User, thread.Assistant, thread.Partial) {
					for line := range strings.Lines(said) {
						if !strings.Contains(got, strings.TrimSpace(line)) {
							t.Errorf("%q is left out", line)
						}
					}
				}
			}
		})
	}
}

func TestLiveRecordingReadsTheSame(t *testing.T) {
	for _, name := range []string{"interrupt-message", "long-answer", "multi-turn", "patch-streaming", "reasoning", "unicode"} {
		envs := replay(t, corpus.Get(t, path.Join("0.177.3", name)))
		if !slices.ContainsFunc(envs, func(e envelope.Envelope) bool { return e.Ephemeral }) {
			t.Errorf("%s: nothing streams", name)
		}
		if text(t, render.Options{Live: true}, envs) != text(t, render.Options{}, envs) {
			t.Errorf("%s reads differently when live", name)
		}
	}
}
