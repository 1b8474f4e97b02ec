package jetstream_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	natsjs "github.com/nats-io/nats.go/jetstream"

	"github.com/steno/steno/internal/testkit/testenv"
	"github.com/steno/steno/store"
)

// limited returns the URL of a server with a limit. Its block replaces the usual one.
func limited(t *testing.T, limit string) string {
	return testenv.NATS(t, fmt.Sprintf("jetstream { store_dir: %q, limits { %s } }", t.TempDir(), limit)).URL
}

func count(ctx context.Context, s store.Store) (n int, _ error) {
	for _, err := range s.List(ctx, store.Query{}) {
		if err != nil {
			return n, err
		}
		n++
	}
	return n, nil
}

func TestReadsKeepToTheServersBatchLimit(t *testing.T) {
	t.Parallel()
	s := open(t, limited(t, "max_request_batch: 3"))
	all := longThread(t, s, 20)
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Second)
	defer cancel()
	if n, err := count(ctx, s); n != 2 || err != nil {
		t.Fatalf("listed %d threads of 2, and got %v", n, err)
	}
	wantHistory(t, s, "a", 0, all)
}

func TestAReadWaitsForAConsumersPlace(t *testing.T) {
	t.Parallel()
	url := limited(t, "default_max_consumers: 1")
	s, js := open(t, url), admin(t, url)
	must(t, s.Write(t.Context(), say("a", 0, 0)))
	_, err := js.CreateConsumer(t.Context(), "STENO", natsjs.ConsumerConfig{Durable: "other"})
	must(t, err)
	attempts, err := js.Conn().SubscribeSync("$JS.API.CONSUMER.CREATE.>")
	must(t, err)
	must(t, js.Conn().Flush())

	listing, end := context.WithCancelCause(t.Context())
	go func() {
		n, err := count(listing, s)
		end(fmt.Errorf("%d listed, error %v", n, err)) //nolint:errorlint // it may be nil
	}()
	for range 2 {
		if _, err := attempts.NextMsgWithContext(listing); err != nil {
			t.Fatal(context.Cause(listing))
		}
	}
	must(t, js.DeleteConsumer(t.Context(), "STENO", "other"))
	<-listing.Done()
	wantError(t, context.Cause(listing), "1 listed, error <nil>")
}
