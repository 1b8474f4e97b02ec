package steno_test

import (
	"bytes"
	"context"
	"fmt"
	"iter"
	"testing"
	"testing/synctest"

	"github.com/google/go-cmp/cmp"

	"github.com/steno/steno"
	"github.com/steno/steno/envelope"
	"github.com/steno/steno/internal/testkit/corpus"
)

// consulted is an archive that counts how often each thread is read back.
type consulted struct {
	archive
	reads map[string]int
}

func (s *consulted) History(ctx context.Context, id string, from int64) iter.Seq2[envelope.Envelope, error] {
	s.reads[id]++
	return s.archive.History(ctx, id, from)
}

func TestAClosedThreadIsLeftToTheStoreUntilItReturns(t *testing.T) {
	for _, name := range []string{"0.147.0/raw-unarchive", "0.177.3/raw-unarchive"} {
		recording, sink := corpus.Get(t, name), consulted{reads: map[string]int{}}
		rec := steno.New(&sink, &steno.Options{Emit: true, NoEphemeral: true})
		receive := func(line []byte) { noError(t, rec.Received(t.Context(), line), rec.Flush(t.Context())) }
		for line := range bytes.Lines(recording.Stream(t)) {
			if receive(line); bytes.HasPrefix(line, []byte(`{"method":"thread/archived"`)) {
				closeOthers(receive)
			}
		}
		noError(t, rec.Close(t.Context()))
		id := sink.envelopes[0].ThreadID
		recording.Check(t, sink.thread(id))
		if sink.reads[id] != 2 {
			t.Errorf("%s: the thread was read %d times, want once at its start and once at its return", name, sink.reads[id])
		}
	}
}

func closeOthers(receive func(line []byte)) {
	for i := range 20 {
		receive(fmt.Appendf(nil, `{"method":"thread/started","params":{"thread":{"id":"other%d"}}}`, i))
		receive(fmt.Appendf(nil, `{"method":"thread/closed","params":{"threadId":"other%d"}}`, i))
	}
}

const (
	threadStarted = `{"method":"thread/started","params":{"thread":{"id":"th","model":"m"}}}`
	threadClosed  = `{"method":"thread/closed","params":{"threadId":"th"}}`
)

// playTurn gives receive a turn with an answer that costs 10 tokens, after any other lines.
func playTurn(receive func(line []byte), id string, total int, lines ...string) {
	receive(fmt.Appendf(nil, `{"method":"turn/started","params":{"threadId":"th","turn":{"id":%q}}}`, id))
	for _, line := range lines {
		receive([]byte(line))
	}
	receive([]byte(`{"method":"item/completed","params":{"threadId":"th","item":{"type":"agentMessage","id":"a","text":""}}}`))
	receive(fmt.Appendf(nil, `{"method":"thread/tokenUsage/updated","params":{"threadId":"th","tokenUsage":`+
		`{"total":{"inputTokens":%d,"totalTokens":%[1]d},"last":{"inputTokens":10,"totalTokens":10}}}}`, total))
	receive(fmt.Appendf(nil, `{"method":"turn/completed","params":{"threadId":"th","turn":{"id":%q,"status":"completed"}}}`, id))
}

// held is an archive whose writes wait while it is locked.
type held struct {
	archive
	lock chan struct{}
}

func (s *held) Write(ctx context.Context, batch []envelope.Envelope) error {
	s.lock <- struct{}{}
	<-s.lock
	return s.archive.Write(ctx, batch)
}

func TestASlowStoreGetsTheSameTranscriptOfAClosedThread(t *testing.T) {
	var prompt []envelope.Envelope
	// What a buffer of one has no room for waits in the backlog.
	for _, tc := range []struct {
		slow bool
		room int
	}{{false, 1024}, {true, 1024}, {true, 1}} {
		synctest.Test(t, func(t *testing.T) {
			sink := held{lock: make(chan struct{}, 1)}
			rec := steno.New(&sink, &steno.Options{Emit: true, BufferCount: tc.room})
			impatient, cancel := context.WithCancel(t.Context())
			cancel()
			receive := func(line []byte) {
				_ = rec.Received(impatient, line) // Close tells of a fault
				synctest.Wait()
			}
			receive([]byte(threadStarted))
			playTurn(receive, "t1", 10)
			if tc.slow {
				sink.lock <- struct{}{}
			}
			receive([]byte(`{"method":"thread/started","params":{"thread":{"id":"busy"}}}`))
			playTurn(receive, "t2", 25) // with growth that no bill explains
			receive([]byte(threadClosed))
			if closeOthers(receive); tc.slow {
				<-sink.lock
			}
			noError(t, rec.Close(t.Context()))
			if !tc.slow {
				prompt = sink.thread("th")
			} else if diff := cmp.Diff(prompt, sink.thread("th")); diff != "" {
				t.Errorf("with room for %d (-prompt +slow):\n%s", tc.room, diff)
			}
		})
	}
}

func TestARerouteEndsWithItsTurnThoughTheThreadIsForgotten(t *testing.T) {
	var sink archive
	rec := steno.New(&sink, &steno.Options{Emit: true})
	receive := func(line []byte) { noError(t, rec.Received(t.Context(), line), rec.Flush(t.Context())) }
	receive([]byte(threadStarted))
	playTurn(receive, "t1", 10, `{"method":"model/rerouted","params":{"threadId":"th","fromModel":"m","toModel":"other"}}`)
	receive([]byte(threadClosed))
	closeOthers(receive)
	playTurn(receive, "t2", 20)
	noError(t, rec.Close(t.Context()))
	var models []string
	for _, e := range sink.thread("th") {
		if e.Kind == envelope.TokenUsage {
			models = append(models, e.Model)
		}
	}
	if diff := cmp.Diff([]string{"other", "m"}, models); diff != "" {
		t.Errorf("the bills' models (-want +got):\n%s", diff)
	}
}
