package ingest_test

import (
	"context"
	"fmt"
	"net/http/httptest"
	"os"
	"path/filepath"

	"github.com/steno/steno/access"
	"github.com/steno/steno/envelope"
	"github.com/steno/steno/forward"
	"github.com/steno/steno/ingest"
	"github.com/steno/steno/store/sqlite"
)

// The errors that must passes on are worth handling in a real program.
func Example() {
	ctx, folder := context.Background(), must(os.MkdirTemp("", "steno"))
	defer os.RemoveAll(folder)

	shared := must(sqlite.Open(ctx, filepath.Join(folder, "team.db"), nil))
	defer shared.Close()
	token := must(access.Add(ctx, shared, access.Token{Name: "laptop", Write: true, Labels: map[string]string{"team": "web"}}))
	server := httptest.NewServer(must(ingest.New(shared, &ingest.Options{Authenticate: access.NewKeyring(shared).Authenticate})))
	defer server.Close()

	local := must(sqlite.Open(ctx, filepath.Join(folder, "laptop.db"), nil))
	defer local.Close()
	follower := must(forward.Follow(ctx, local, must(ingest.NewClient(server.URL, token, nil)), nil))
	defer follower.Close()

	fmt.Println(local.Write(ctx, []envelope.Envelope{{Kind: envelope.SessionStarted, ThreadID: "th"}}), follower.Wait(ctx))
	fmt.Println(must(shared.Thread(ctx, "th")).Labels)
	// Output:
	// <nil> <nil>
	// map[team:web]
}
