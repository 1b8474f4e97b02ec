package access_test

import (
	"context"
	"fmt"
	"log"
	"net/http/httptest"
	"os"
	"path/filepath"

	"github.com/steno/steno/access"
	"github.com/steno/steno/store"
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

	acme := map[string]string{"tenant": "acme"}
	secret, err := access.Add(ctx, db, access.Token{Name: "acme", Labels: acme})
	if err != nil {
		log.Fatal(err)
	}

	keys := access.NewKeyring(db)
	r := httptest.NewRequestWithContext(ctx, "GET", "/", nil)
	fmt.Println(keys.Authorize(r, store.Thread{ID: "t1", Labels: acme}))
	r.Header.Set("Authorization", "Bearer "+secret)
	fmt.Println(keys.Authorize(r, store.Thread{ID: "t1", Labels: acme}))
	fmt.Println(keys.Authorize(r, store.Thread{ID: "t2"}))
	// Output:
	// the bearer token is missing or wrong
	// <nil>
	// the token may not read this
}

func ExampleAdd_emptyLabel() {
	// Such a token would read every thread that lacks the label.
	_, err := access.Add(context.Background(), nil, access.Token{Name: "acme", Labels: map[string]string{"tenant": ""}})
	fmt.Println(err)
	// Output: the label tenant has no value
}
