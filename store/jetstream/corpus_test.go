package jetstream_test

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"github.com/steno/steno"
	"github.com/steno/steno/envelope"
	"github.com/steno/steno/internal/capture"
	"github.com/steno/steno/internal/corpus"
	"github.com/steno/steno/internal/testenv"
	"github.com/steno/steno/store"
)

func replay(t *testing.T, r corpus.Recording, sink steno.Sink, options steno.Options) error {
	t.Helper()
	c := capture.Capture{Stream: capture.File{Name: r.Name, Reader: bytes.NewReader(r.Stream(t))}}
	if client := r.Client(t); client != nil {
		c.Client = capture.File{Name: r.Name, Reader: bytes.NewReader(client)}
	}
	options.NoEphemeral = true
	_, err := capture.Replay(t.Context(), c, sink, options)
	return err
}

// plain returns the threads of r, replayed without a store.
func plain(t *testing.T, r corpus.Recording) map[string][]envelope.Envelope {
	t.Helper()
	var out bytes.Buffer
	must(t, replay(t, r, steno.JSONLines(&out), steno.Options{}))
	threads := map[string][]envelope.Envelope{}
	for _, e := range corpus.Decode(t, out.Bytes()) {
		threads[e.ThreadID] = append(threads[e.ThreadID], e)
	}
	return threads
}

func list(t *testing.T, s store.Store) (threads []store.Thread) {
	t.Helper()
	for thread, err := range s.List(t.Context(), store.Query{}) {
		must(t, err)
		threads = append(threads, thread)
	}
	return threads
}

func TestCorpusReadsBackAsItsPlainReplay(t *testing.T) {
	t.Parallel()
	url := testenv.NATS(t).URL
	for i, r := range corpus.All(t) {
		t.Run(r.Name, func(t *testing.T) {
			s, want := open(t, fmt.Sprint(url, "?stream=S", i)), plain(t, r)
			must(t, replay(t, r, s, steno.Options{}))
			if got := list(t, s); len(got) != len(want) {
				t.Errorf("got %d threads, want %d", len(got), len(want))
			}
			for id, envs := range want {
				wantHistory(t, s, id, 0, envs)
			}
		})
	}
}

func TestResumedPairsAreOneTranscriptWithTheSumOfTheirBills(t *testing.T) {
	t.Parallel()
	url, pairs := testenv.NATS(t).URL, 0
	for _, first := range corpus.All(t) {
		name, ok := strings.CutSuffix(first.Name, "-first")
		if !ok {
			continue
		}
		pairs++
		t.Run(name, func(t *testing.T) {
			s, pair := open(t, fmt.Sprint(url, "?stream=S", pairs)), []corpus.Recording{first, corpus.Get(t, name)}
			var want corpus.Bill
			for _, r := range pair {
				must(t, replay(t, r, s, steno.Options{}))
				truth := &r.Truth(t).Threads[0]
				if truth.Derivable != nil && truth.Derivable.Usage != nil {
					truth = truth.Derivable
				}
				for _, bill := range truth.Usage {
					want.Input, want.Output = want.Input+bill.Input, want.Output+bill.Output
				}
			}
			threads := list(t, s)
			if len(threads) != 1 {
				t.Fatalf("got %d threads, want 1", len(threads))
			}
			if got := threads[0].Tokens; got.Input != want.Input || got.Output != want.Output {
				t.Errorf("billed %+v, want %+v", got, want)
			}
			once, err := history(t, s, threads[0].ID, 0)
			must(t, err)
			for _, fault := range corpus.Faults(once) {
				t.Error(fault)
			}
			for _, r := range pair {
				must(t, replay(t, r, s, steno.Options{}))
			}
			wantHistory(t, s, threads[0].ID, 0, once)
		})
	}
	if pairs < 10 {
		t.Errorf("found %d pairs, want at least 10", pairs)
	}
}
