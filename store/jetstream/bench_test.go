package jetstream_test

import (
	"fmt"
	"testing"

	"github.com/steno/steno/envelope"
	"github.com/steno/steno/internal/testkit/testenv"
	"github.com/steno/steno/store"
)

// BenchmarkWrite stores batches of 256 envelopes on three replicas.
func BenchmarkWrite(b *testing.B) {
	url := testenv.Cluster(b).URL
	for _, threads := range []int{1, 32} {
		b.Run(fmt.Sprint("threads=", threads), func(b *testing.B) {
			s, batch := open(b, fmt.Sprint(url, "?stream=S", threads)), make([]envelope.Envelope, 256)
			for n := 0; b.Loop(); {
				for i := range batch {
					batch[i] = say(fmt.Sprint(n%threads), int64(n/threads), 200)[0]
					n++
				}
				must(b, s.Write(b.Context(), batch))
			}
		})
	}
}

func BenchmarkList10000(b *testing.B) {
	const threads = 10_000
	s := open(b, testenv.NATS(b).URL)
	var batch []envelope.Envelope
	for i := range threads {
		batch = append(batch, say(fmt.Sprint(i), 0, 200)...)
	}
	must(b, s.Write(b.Context(), batch))
	for b.Loop() {
		n := 0
		for _, err := range s.List(b.Context(), store.Query{}) {
			must(b, err)
			n++
		}
		if n != threads {
			b.Fatalf("listed %d threads", n)
		}
	}
}
