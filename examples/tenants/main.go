// Tenants is a daemon that hosts a Codex thread for each request of its tenants. It stores and
// forwards every transcript, and shows each tenant its own threads and bill. Their files are
// not kept apart: that takes a Codex for each, in a container of its own.
//
//	export STENO_STORE=tenants.db STENO_FORWARD_TOKEN=...
//	token=$(steno token add acme --label tenant=acme)
//	go run ./examples/tenants https://steno.example &
//	curl -H "Authorization: Bearer $token" localhost:8080/run -d "Run the tests."
//	curl -H "Authorization: Bearer $token" localhost:8080/bill
//	open "http://localhost:8080/feed/#token=$token"
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"log/slog"
	"net"
	"net/http"
	"os"
	"os/signal"
	"slices"
	"time"

	"github.com/steno/steno"
	"github.com/steno/steno/access"
	"github.com/steno/steno/appserver"
	"github.com/steno/steno/feed"
	"github.com/steno/steno/forward"
	"github.com/steno/steno/ingest"
	"github.com/steno/steno/report"
	"github.com/steno/steno/store"
	"github.com/steno/steno/store/sqlite"
)

// allowed lists the commands that each tenant's threads may run when Codex asks.
var allowed = map[string][]string{"acme": {"make test"}}

func approve(_ context.Context, req *appserver.Request) (any, error) {
	if req.Kind == appserver.ApproveCommand && slices.Contains(allowed[req.Labels["tenant"]], req.Command) {
		return req.Accept()
	}
	return req.Decline()
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	if len(os.Args) != 2 {
		log.Fatal("usage: tenants URL")
	}
	team, err := ingest.NewClient(os.Args[1], os.Getenv("STENO_FORWARD_TOKEN"), nil)
	os.Unsetenv("STENO_FORWARD_TOKEN") // which Codex would inherit
	db, dbErr := sqlite.Open(ctx, os.Getenv("STENO_STORE"), nil)
	listener, listenErr := net.Listen("tcp", "localhost:8080")
	if err = errors.Join(err, dbErr, listenErr); err == nil {
		err = errors.Join(serve(ctx, listener, db, team, appserver.Options{}), db.Close())
	}
	if err != nil {
		log.Fatal(err)
	}
}

// serve returns when ctx ends or Codex does.
func serve(ctx context.Context, l net.Listener, db *sqlite.Store, team forward.Destination, opts appserver.Options) (err error) {
	keys := access.NewKeyring(db)
	live, err := feed.New(ctx, db, &feed.Options{AuthorizeThread: keys.Authorize})
	if err != nil {
		return err
	}
	defer live.Close()
	follower, err := forward.Follow(ctx, db, team, &forward.FollowOptions{Name: "team", Logger: slog.Default()})
	if err != nil {
		return err
	}
	defer follower.Close() // what is not delivered yet goes after the next start

	rec := steno.New(steno.Tee(db, live, follower), &steno.Options{Emit: true})
	defer func() { err = errors.Join(err, rec.Close(context.WithoutCancel(ctx))) }()
	opts.Handler = approve
	codex, err := appserver.Spawn(ctx, rec, &opts)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, codex.Close(context.WithoutCancel(ctx))) }()

	mux := http.NewServeMux()
	mux.Handle("/feed/", http.StripPrefix("/feed", live))
	mux.Handle("POST /run", forTenant(keys, func(w io.Writer, r *http.Request, labels map[string]string) error {
		prompt, err := io.ReadAll(r.Body)
		if err != nil {
			return err
		}
		thread, err := codex.StartThread(r.Context(), &appserver.ThreadOptions{ApprovalPolicy: "untrusted", Labels: labels})
		if err != nil {
			return err
		}
		turn, err := thread.Run(r.Context(), string(prompt))
		if err == nil {
			_, err = fmt.Fprintln(w, turn.Answer())
		}
		return err
	}))
	mux.Handle("GET /bill", forTenant(keys, func(w io.Writer, r *http.Request, labels map[string]string) error {
		threads, err := report.Threads(r.Context(), db, store.Query{Labels: labels})
		if err != nil {
			return err
		}
		bill, err := report.Bill(r.Context(), db, threads, &report.UsageOptions{By: []report.Grouping{report.ByMonth}})
		if err != nil {
			return err
		}
		return bill.WriteCSV(w)
	}))
	server := &http.Server{Handler: http.MaxBytesHandler(mux, 1<<20), ReadHeaderTimeout: 10 * time.Second}
	defer server.Close()
	go func() { log.Print(server.Serve(l)) }()
	select {
	case <-ctx.Done():
	case <-codex.Done(): // its Close tells why
	}
	return nil
}

// forTenant serves a request with the labels of its token, which name the tenant.
func forTenant(keys *access.Keyring, handle func(io.Writer, *http.Request, map[string]string) error) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/plain; charset=utf-8")
		if token, err := keys.Authenticate(r); err != nil || token.Write || token.Labels["tenant"] == "" {
			http.Error(w, "this takes a tenant's token", http.StatusUnauthorized)
		} else if err := handle(w, r, token.Labels); err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
		}
	}
}
