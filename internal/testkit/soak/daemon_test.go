package soak

import (
	"context"
	"errors"
	"fmt"
	"net/http/httptest"
	"path/filepath"
	"sync/atomic"
	"testing"

	"github.com/steno/steno"
	"github.com/steno/steno/appserver"
	"github.com/steno/steno/envelope"
	"github.com/steno/steno/feed"
	"github.com/steno/steno/internal/testkit/testenv"
	"github.com/steno/steno/stenotest"
	"github.com/steno/steno/store/sqlite"
)

const turnsInThread = 2

// A daemon records one Codex into a store, and serves a feed of it.
type daemon struct {
	model    model
	path     string
	store    *sqlite.Store
	recorder *steno.Recorder
	codex    *appserver.Conn
	client   *feed.Client
	viewers  atomic.Int64
}

func startDaemon(ctx context.Context, t *testing.T) *daemon {
	bin := testenv.Codex(t, testenv.NewCodex)
	d := &daemon{path: filepath.Join(t.TempDir(), "steno.db")}
	provider := httptest.NewServer(&d.model)
	t.Cleanup(provider.Close)
	codex := stenotest.NewCodex(t, bin, stenotest.Script(), fmt.Sprintf("model_providers.stenotest.base_url = %q", provider.URL+"/v1"))

	var err error
	d.store, err = sqlite.Open(ctx, d.path, nil)
	must(t, err)
	t.Cleanup(func() { must(t, d.store.Close()) })
	live, err := feed.New(ctx, d.store, &feed.Options{Token: "soak"})
	must(t, err)
	site := httptest.NewServer(live)
	t.Cleanup(func() { must(t, live.Close()); site.Close() })
	d.client = &feed.Client{URL: site.URL, Token: "soak", HTTPClient: site.Client()}

	d.recorder = steno.New(steno.Tee(d.store, live), &steno.Options{Emit: true, OnBadLine: func(err error) { t.Error(err) }})
	d.codex, err = appserver.Spawn(ctx, d.recorder, &appserver.Options{Binary: codex.Binary, Env: codex.Env, Dir: codex.Workspace})
	must(t, err)
	return d
}

// converse takes a thread from its start to its close, before two viewers: one
// that stays, and one that leaves after every few envelopes and comes back.
func (d *daemon) converse(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	thread, err := d.codex.StartThread(ctx, nil)
	if err != nil {
		return err
	}
	viewed := make(chan error, 2)
	go func() { viewed <- d.view(ctx, thread.ID(), 1000) }()
	go func() { viewed <- d.view(ctx, thread.ID(), 4) }()
	for range turnsInThread {
		if _, err := thread.Run(ctx, "Count."); err != nil {
			return err
		}
	}
	return errors.Join(<-viewed, <-viewed, d.codex.Call(ctx, "thread/archive", map[string]string{"threadId": thread.ID()}, nil))
}

// view follows a thread to the end of its last turn, on a new socket after every
// stay envelopes.
func (d *daemon) view(ctx context.Context, id string, stay int64) error {
	for next, turns := int64(0), 0; turns < turnsInThread; {
		d.viewers.Add(1)
		for e, err := range d.client.Follow(ctx, id, next) {
			switch {
			case err != nil:
				return err
			case e.Ephemeral:
				continue
			case e.Seq != next:
				return fmt.Errorf("a viewer of %s got seq %d for %d", id, e.Seq, next)
			case e.Kind == envelope.TurnEnded:
				turns++
			}
			if next++; next%stay == 0 || turns == turnsInThread {
				break
			}
		}
	}
	return nil
}
