package jetstream_test

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/steno/steno"
	"github.com/steno/steno/envelope"
	"github.com/steno/steno/internal/testkit/testenv"
	"github.com/steno/steno/store"
	"github.com/steno/steno/store/jetstream"
)

func TestAMachineReadsOnlyWhatHasChangedAndForgetsWhatIsDeleted(t *testing.T) {
	t.Parallel()
	const threads = 100
	url := testenv.NATS(t).URL
	writer := open(t, url)
	for i := range threads {
		prompt := envelope.Envelope{ThreadID: fmt.Sprint(i), Kind: envelope.UserMessage, Text: fmt.Sprintf("x%dprivate%d", i, i)}
		must(t, writer.Write(t.Context(), []envelope.Envelope{prompt}))
	}
	cache := t.TempDir()
	// ask lists, bills and searches as a new process would.
	ask := func(want int) (messages int64) {
		var link tap
		s, err := jetstream.Open(t.Context(), url, &jetstream.Options{CacheDir: cache, NATS: []nats.Option{nats.SetCustomDialer(&link)}})
		must(t, err)
		defer s.Close()
		var all []store.Thread
		for thread, err := range s.List(t.Context(), store.Query{}) {
			must(t, err)
			all = append(all, thread)
		}
		for _, err := range s.Statements(t.Context(), all) {
			must(t, err)
		}
		hits, err := s.Search(t.Context(), store.Search{Words: "x7private7"})
		if must(t, err); len(all) != want || len(hits) != 1 {
			t.Errorf("got %d threads and %d hits", len(all), len(hits))
		}
		return link.messages.Load()
	}
	cached := func() (files int) {
		names, err := filepath.Glob(cache + "/*")
		must(t, err)
		for _, name := range names {
			content, err := os.ReadFile(name)
			must(t, err)
			files += min(bytes.Count(content, []byte("private42")), 1)
		}
		return files
	}
	ask(threads)
	must(t, writer.Write(t.Context(), say("3", 1, 0)))
	if got := ask(threads); got > threads/3 || cached() != 2 {
		t.Errorf("one change took %d messages, and %d files have a prompt", got, cached())
	}
	must(t, writer.Delete(t.Context(), "42"))
	if ask(threads - 1); cached() != 0 {
		t.Errorf("%d files still have the deleted prompt", cached())
	}
}

func TestAnOutageThatLastsIsAStall(t *testing.T) {
	t.Parallel()
	server := testenv.NATS(t)
	s, err := jetstream.Open(t.Context(), server.URL, &jetstream.Options{StallTimeout: time.Second})
	must(t, err)
	defer s.Close()
	server.Kill()
	_, listing := count(t.Context(), s)
	for _, err := range []error{listing, s.Write(t.Context(), say("a", 0, 0))} {
		if !errors.Is(err, steno.ErrStalled) {
			t.Errorf("got %v", err)
		}
	}
}
