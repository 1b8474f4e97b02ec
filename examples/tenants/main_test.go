package main

import (
	"context"
	"encoding/csv"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/steno/steno/access"
	"github.com/steno/steno/appserver"
	"github.com/steno/steno/feed"
	"github.com/steno/steno/ingest"
	"github.com/steno/steno/internal/testkit/testenv"
	"github.com/steno/steno/report"
	st "github.com/steno/steno/stenotest"
	"github.com/steno/steno/store"
	"github.com/steno/steno/store/sqlite"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func open(t *testing.T) *sqlite.Store {
	db := must(sqlite.Open(t.Context(), filepath.Join(t.TempDir(), "steno.db"), nil))
	t.Cleanup(func() { _ = db.Close() })
	return db
}

func call(t *testing.T, method, url, token, body string) (int, string) {
	r := must(http.NewRequestWithContext(t.Context(), method, url, strings.NewReader(body)))
	r.Header.Set("Authorization", "Bearer "+token)
	response := must(http.DefaultClient.Do(r))
	defer response.Body.Close()
	return response.StatusCode, string(must(io.ReadAll(response.Body)))
}

func TestEachTenantHasItsOwnPolicyFeedAndBill(t *testing.T) {
	testenv.EachCodex(t, func(t *testing.T, _, bin string) {
		codex := st.NewCodex(t, bin, st.Script(
			st.Reply{st.Run("make test"), st.Bill{Input: 100_000}}, st.Reply{st.Say("Passed."), st.Bill{Input: 100_000}},
			st.Reply{st.Run("make test"), st.Bill{Input: 50_000}}, st.Reply{st.Say("Refused."), st.Bill{Input: 50_000}},
		))
		must(0, os.WriteFile(filepath.Join(codex.Workspace, "Makefile"), []byte("test:\n\techo ran >>runs\n"), 0o600))

		central := open(t)
		server := httptest.NewServer(must(ingest.New(central, &ingest.Options{Authenticate: access.NewKeyring(central).Authenticate})))
		defer server.Close()
		team := must(ingest.NewClient(server.URL, must(access.Add(t.Context(), central, access.Token{Name: "daemon", Write: true})), nil))

		db := open(t)
		listener := must(net.Listen("tcp", "127.0.0.1:0"))
		url := "http://" + listener.Addr().String()
		ctx, stop := context.WithCancel(t.Context())
		served := make(chan error, 1)
		go func() {
			served <- serve(ctx, listener, db, team, appserver.Options{
				Binary: codex.Binary, Env: codex.Env, Dir: codex.Workspace, Args: []string{"-c", "model=gpt-5"},
			})
		}()
		defer func() {
			stop()
			if err := <-served; err != nil {
				t.Error(err)
			}
		}()

		if status, _ := call(t, "POST", url+"/run", "wrong", "Test."); status != http.StatusUnauthorized {
			t.Errorf("a wrong token got %d", status)
		}
		tenants := []struct{ name, answer, dollars, token string }{{"acme", "Passed.\n", "0.25", ""}, {"globex", "Refused.\n", "0.125", ""}}
		for i, tenant := range tenants {
			tenants[i].token = must(access.Add(ctx, db, access.Token{Name: tenant.name, Labels: map[string]string{"tenant": tenant.name}}))
			if _, answer := call(t, "POST", url+"/run", tenants[i].token, "Test."); answer != tenant.answer {
				t.Fatalf("%s got %q", tenant.name, answer)
			}
		}
		if runs := string(must(os.ReadFile(filepath.Join(codex.Workspace, "runs")))); runs != "ran\n" {
			t.Errorf("the tests ran %q", runs)
		}

		forwarded := func() bool {
			threads := must(report.Threads(ctx, central, store.Query{}))
			return len(threads) == 2 && !slices.ContainsFunc(threads, func(t store.Thread) bool { return t.TurnEnd == "" })
		}
		for deadline := time.Now().Add(time.Minute); !forwarded(); time.Sleep(10 * time.Millisecond) {
			if time.Now().After(deadline) {
				t.Fatal("the threads were not forwarded")
			}
		}

		for _, tenant := range tenants {
			var seen []string
			for thread, err := range (&feed.Client{URL: url + "/feed", Token: tenant.token}).Threads(ctx) {
				seen = append(seen, must(thread, err).Labels["tenant"])
			}
			if diff := cmp.Diff([]string{tenant.name}, seen); diff != "" {
				t.Errorf("the feed (-want +got):\n%s", diff)
			}
			_, bill := call(t, "GET", url+"/bill", tenant.token, "")
			rows := must(csv.NewReader(strings.NewReader(bill)).ReadAll())
			if got := rows[1][slices.Index(rows[0], "cost_usd")]; strings.TrimRight(got, "0") != tenant.dollars {
				t.Errorf("%s is billed:\n%s", tenant.name, bill)
			}
		}
	})
}
