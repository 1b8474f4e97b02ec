package forward_test

import (
	"context"
	"errors"
	"fmt"

	"github.com/steno/steno"
	"github.com/steno/steno/forward"
	"github.com/steno/steno/wirecompat"
)

func Example() {
	ctx := context.Background()
	server := &wirecompat.Server{} // a daemon has its own Transport here
	sink := forward.New(server, nil)
	rec := steno.New(sink, &steno.Options{Emit: true})

	err := rec.Received(ctx, []byte(`{"method":"thread/name/updated","params":{"threadId":"th","threadName":"Fix the build"}}`))
	fmt.Println(errors.Join(err, rec.Close(ctx), sink.Close()))
	for _, r := range server.Transcript("th") {
		fmt.Println(r.Seq, r.Kind)
	}
	// Output:
	// <nil>
	// 0 session_started
	// 1 session_title
}
