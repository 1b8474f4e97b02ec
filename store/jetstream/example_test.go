package jetstream_test

import (
	"context"
	"fmt"
	"log"

	"github.com/steno/steno/store"
	"github.com/steno/steno/store/jetstream"
)

func Example() {
	ctx := context.Background()
	opts, err := jetstream.OptionsFromEnv()
	if err != nil {
		log.Fatal(err)
	}
	s, err := jetstream.Open(ctx, "tls://nats1.example,nats2.example,nats3.example?replicas=3", opts)
	if err != nil {
		log.Fatal(err)
	}
	defer s.Close()

	// A daemon gives s to steno.New as its sink. Any machine can read.
	for thread, err := range s.List(ctx, store.Query{}) {
		if err != nil {
			log.Print(err)
			return
		}
		fmt.Println(thread.ID, thread.Title)
	}
}

func ExampleOpen_badURL() {
	_, err := jetstream.Open(context.Background(), "nats://daemon:hunter2@nats.example?replicas=9", nil)
	fmt.Println(err)
	// Output: replicas must be a number from 1 to 5
}
