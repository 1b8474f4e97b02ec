package demo

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"io"
	"regexp"
	"testing"
	"testing/synctest"
	"time"

	"github.com/steno/steno"
	"github.com/steno/steno/envelope"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func unpacked(t *testing.T) string {
	t.Helper()
	r, err := gzip.NewReader(bytes.NewReader(session))
	must(t, err)
	text, err := io.ReadAll(r)
	must(t, err)
	return string(text)
}

func collect(ctx context.Context) (all []envelope.Envelope, err error) {
	err = Play(ctx, steno.SinkFunc(func(_ context.Context, batch []envelope.Envelope) error {
		all = append(all, batch...)
		return nil
	}))
	return all, err
}

func TestTheSessionPlaysNowAtItsOwnPace(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began := time.Now()
		all, err := collect(t.Context())
		must(t, err)
		if took := time.Since(began); took < 20*time.Second || took > 90*time.Second {
			t.Errorf("it took %v", took)
		}
		streamed, threads, ended, failed := map[envelope.Kind]bool{}, map[string]bool{}, 0, 0
		for _, e := range all {
			if e.Time.Before(began) || e.Time.After(time.Now()) || e.Partial || e.Kind == envelope.SystemNote {
				t.Errorf("got %+v", e)
			}
			threads[e.ThreadID] = true
			switch {
			case e.Ephemeral:
				streamed[e.Kind] = true
			case e.Kind == envelope.TurnEnded && e.EndReason == "completed":
				ended++
			case e.ToolIsError:
				failed++
			}
		}
		if len(threads) != 2 || ended != len(prompts)+1 || failed != 1 {
			t.Errorf("got %d threads, %d completed turns and %d failed calls", len(threads), ended, failed)
		}
		if !streamed[envelope.AssistantText] || !streamed[envelope.AssistantThinking] || !streamed[envelope.ToolResult] {
			t.Errorf("only these streamed: %v", streamed)
		}
	})
}

func TestPlayStopsWithItsContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), 5*time.Second)
		defer cancel()
		began := time.Now()
		if all, err := collect(ctx); !errors.Is(err, context.DeadlineExceeded) || len(all) == 0 || time.Since(began) > 6*time.Second {
			t.Errorf("got %d envelopes and %v after %v", len(all), err, time.Since(began))
		}
	})
}

func TestTheSessionNamesNoRealFolder(t *testing.T) {
	allowed := regexp.MustCompile(`^.(/workspace/demo|/home/user/\.codex|(/usr)?/bin/\w*sh)`)
	for _, path := range regexp.MustCompile(`[" ]/[\w.]+/[\w./-]+`).FindAllString(unpacked(t), -1) {
		if !allowed.MatchString(path) {
			t.Errorf("it has %s", path)
		}
	}
}
