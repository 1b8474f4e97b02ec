package jetstream_test

import (
	"fmt"
	"net"
	"testing"

	"github.com/steno/steno/internal/testkit/testenv"
	"github.com/steno/steno/store"
	"github.com/steno/steno/store/jetstream"
)

// wantWorking fails the test unless what is written at one URL is listed, read and deleted at another.
func wantWorking(t *testing.T, writeAt, readAt string) {
	t.Helper()
	writer := open(t, writeAt)
	all := longThread(t, writer, 20)
	reader := open(t, readAt)
	for _, s := range []store.Store{writer, reader} {
		wantHistory(t, s, "a", 0, all)
	}
	must(t, reader.Delete(t.Context(), "a"))
	if got := len(list(t, writer)); got != 1 {
		t.Errorf("listed %d threads", got)
	}
}

// leafOf starts a hub in the domain "hub", and returns once a leaf with the given line of configuration has joined it.
func leafOf(t *testing.T, config string) (hub, leaf string) {
	t.Helper()
	l, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	must(t, l.Close())
	hub = testenv.NATS(t, fmt.Sprintf(`leafnodes { listen: %q }`, l.Addr()), `jetstream { store_dir: $dir, domain: hub }`).URL
	server := testenv.NATS(t, fmt.Sprintf(`leafnodes { remotes: [{ url: "nats://%s" }] }`, l.Addr()), config)
	server.AwaitDomain("hub")
	return hub, server.URL
}

func TestWorksInADomainAcrossALeafNode(t *testing.T) {
	t.Parallel()
	for _, config := range []string{`jetstream: false`, `jetstream { store_dir: $dir, domain: edge }`} {
		hub, leaf := leafOf(t, config)
		wantWorking(t, leaf+"?domain=hub", hub)
	}
}

func TestWorksOnALeafNodesOwnDisk(t *testing.T) {
	t.Parallel()
	hub, leaf := leafOf(t, `jetstream { store_dir: $dir, domain: edge }`)
	wantWorking(t, leaf, hub+"?domain=edge")
	_, err := jetstream.Open(t.Context(), hub+"?domain=nowhere", nil)
	wantError(t, err, `domain "nowhere"`)
}

func TestWorksInAnAccountThatRequiresMaxBytes(t *testing.T) {
	t.Parallel()
	url := testenv.NATS(t, `no_auth_user: user`, `accounts { A {
		users: [{user: user, password: password}]
		jetstream { max_bytes_required: true, max_file: 64MB, disk_max_stream_bytes: 16MB }
	}}`).URL
	for name, c := range map[string]struct {
		query string
		want  int64
	}{"default": {"", 16 << 20}, "given": {"&max_bytes=2MiB", 2 << 20}} {
		at := url + "?stream=" + name + c.query
		wantWorking(t, at, at)
		made, err := admin(t, url).Stream(t.Context(), name)
		if must(t, err); made.CachedInfo().Config.MaxBytes != c.want {
			t.Errorf("%s: the stream has max_bytes %d", name, made.CachedInfo().Config.MaxBytes)
		}
	}
}
