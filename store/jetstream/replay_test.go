package jetstream_test

import (
	"bytes"
	"testing"

	"github.com/steno/steno"
	"github.com/steno/steno/envelope"
	"github.com/steno/steno/internal/capture"
	"github.com/steno/steno/internal/testkit/corpus"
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
