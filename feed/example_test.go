package feed_test

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"

	"github.com/steno/steno"
	"github.com/steno/steno/envelope"
	"github.com/steno/steno/feed"
	"github.com/steno/steno/store/sqlite"
)

func Example() {
	ctx := context.Background()
	dir, err := os.MkdirTemp("", "steno")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)
	db, err := sqlite.Open(ctx, filepath.Join(dir, "steno.db"), nil)
	if err != nil {
		log.Fatal(err)
	}
	defer db.Close()

	live, err := feed.New(ctx, db, &feed.Options{Token: "secret"})
	if err != nil {
		log.Fatal(err)
	}
	defer live.Close()
	mux := http.NewServeMux()
	mux.Handle("/steno/", http.StripPrefix("/steno", live))
	server := httptest.NewServer(mux)
	defer server.Close()

	recorder := steno.New(steno.Tee(db, live), &steno.Options{Emit: true})
	defer recorder.Close(ctx)
	err = recorder.Append(ctx, envelope.Envelope{ThreadID: "t1", Kind: envelope.SessionTitle, Text: "Fix the build"})
	if err != nil {
		log.Fatal(err)
	}

	client := &feed.Client{URL: server.URL + "/steno", Token: "secret"}
	for e, err := range client.Follow(ctx, "t1", 0) {
		if err != nil {
			log.Fatal(err)
		}
		if fmt.Println(e.Seq, e.Kind); e.Kind == envelope.SessionTitle {
			break
		}
	}
	// Output:
	// 0 session_started
	// 1 session_title
}
