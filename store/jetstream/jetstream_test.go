package jetstream_test

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/nats-io/nats.go"
	natsjs "github.com/nats-io/nats.go/jetstream"
	"go.uber.org/goleak"

	"github.com/steno/steno/envelope"
	"github.com/steno/steno/internal/testkit/testenv"
	"github.com/steno/steno/store"
	"github.com/steno/steno/store/jetstream"
	"github.com/steno/steno/store/storetest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got error %v, want one with %q", err, text)
	}
}

func open(t testing.TB, url string, options ...nats.Option) *jetstream.Store {
	t.Helper()
	s, err := jetstream.Open(t.Context(), url, &jetstream.Options{NATS: options})
	must(t, err)
	t.Cleanup(func() { s.Close() })
	return s
}

// admin connects as an operator would.
func admin(t testing.TB, url string) natsjs.JetStream {
	t.Helper()
	conn, err := nats.Connect(url)
	must(t, err)
	t.Cleanup(conn.Close)
	js, err := natsjs.New(conn)
	must(t, err)
	return js
}

func stream(t testing.TB, js natsjs.JetStream) natsjs.Stream {
	t.Helper()
	s, err := js.Stream(t.Context(), "STENO")
	must(t, err)
	return s
}

// say returns one envelope whose text tells its seq, and has size more bytes.
func say(id string, seq int64, size int) []envelope.Envelope {
	return []envelope.Envelope{{ThreadID: id, Seq: seq, Kind: envelope.AssistantText, Text: fmt.Sprint(seq, strings.Repeat("x", size))}}
}

func lines(t testing.TB, envs []envelope.Envelope) (out []string) {
	t.Helper()
	for i := range envs {
		line, err := envs[i].AppendJSON(nil)
		must(t, err)
		out = append(out, string(line))
	}
	return out
}

func history(t testing.TB, s store.Store, id string, from int64) (envs []envelope.Envelope, err error) {
	for e, err := range s.History(t.Context(), id, from) {
		if err != nil {
			return envs, err
		}
		envs = append(envs, e)
	}
	return envs, nil
}

func wantHistory(t testing.TB, s store.Store, id string, from int64, want []envelope.Envelope) {
	t.Helper()
	got, err := history(t, s, id, from)
	must(t, err)
	if diff := cmp.Diff(lines(t, want), lines(t, got)); diff != "" {
		t.Fatalf("thread %s from %d (-want +got):\n%.2000s", id, from, diff)
	}
}

func TestConformsOnACluster(t *testing.T) {
	t.Parallel()
	cluster := testenv.Cluster(t)
	storetest.Run(t, func(*testing.T) func() (store.Store, error) {
		url := cluster.URL + "?stream=" + rand.Text()
		return func() (store.Store, error) { return jetstream.Open(t.Context(), url, nil) }
	})
}

func TestOpenRefusesAndLeavesUntouched(t *testing.T) {
	url := testenv.NATS(t).URL
	js := admin(t, url)
	for name, c := range map[string]struct {
		change func(*natsjs.StreamConfig)
		want   string
	}{
		"foreign":  {func(c *natsjs.StreamConfig) { c.Metadata = nil }, "not a steno store"},
		"newer":    {func(c *natsjs.StreamConfig) { c.Metadata["steno.format"] = "3" }, store.ErrNewerFormat.Error()},
		"expiring": {func(c *natsjs.StreamConfig) { c.MaxAge = 1e15 }, "drop old messages"},
		"capped":   {func(c *natsjs.StreamConfig) { c.MaxBytes = 1e6 }, "drop old messages"},
		"memory":   {func(c *natsjs.StreamConfig) { c.Storage = natsjs.MemoryStorage }, "only in memory"},
		"direct":   {func(c *natsjs.StreamConfig) { c.AllowDirect = true }, "stale"},
		"moved":    {func(c *natsjs.StreamConfig) { c.Subjects = nil }, "subjects must include"},
		"mute":     {func(c *natsjs.StreamConfig) { c.NoAck = true }, "no_ack"},
		"renaming": {func(c *natsjs.StreamConfig) {
			c.SubjectTransform = &natsjs.SubjectTransformConfig{Source: ">", Destination: "old.>"}
		}, "subject_transform"},
		"single": {func(*natsjs.StreamConfig) {}, "1 of the 3 replicas"},
	} {
		config := natsjs.StreamConfig{Name: name, Subjects: []string{"steno." + name + ".>"}, Metadata: map[string]string{"steno.format": "1"}}
		c.change(&config)
		before, err := js.CreateStream(t.Context(), config)
		must(t, err)
		_, err = jetstream.Open(t.Context(), url+"?replicas=3&stream="+name, nil)
		wantError(t, err, c.want)
		if errors.Is(err, store.ErrNewerFormat) != (name == "newer") {
			t.Errorf("%s: got %v", name, err)
		}
		after, err := js.Stream(t.Context(), name)
		must(t, err)
		if diff := cmp.Diff(before.CachedInfo().Config, after.CachedInfo().Config); diff != "" {
			t.Errorf("%s changed:\n%s", name, diff)
		}
	}
}

func TestMustExistCreatesNothing(t *testing.T) {
	url, opts := testenv.NATS(t).URL, &jetstream.Options{MustExist: true}
	for range 2 {
		if _, err := jetstream.Open(t.Context(), url, opts); !errors.Is(err, fs.ErrNotExist) {
			t.Fatalf("got %v, want fs.ErrNotExist", err)
		}
	}
	open(t, url)
	s, err := jetstream.Open(t.Context(), url, opts)
	must(t, err)
	must(t, s.Close())
}

func TestOpenSaysWhatTheServerLacks(t *testing.T) {
	_, err := jetstream.Open(t.Context(), testenv.NATS(t, "jetstream: false").URL, nil)
	wantError(t, err, "not enabled")
	_, err = jetstream.Open(t.Context(), testenv.NATS(t).URL+"?replicas=3", nil)
	wantError(t, err, "non-clustered")
}

func TestFullOrDeletedStreamIsAnError(t *testing.T) {
	url := testenv.NATS(t).URL
	s, js := open(t, url), admin(t, url)
	config := stream(t, js).CachedInfo().Config
	config.MaxBytes = 10_000
	_, err := js.UpdateStream(t.Context(), config)
	must(t, err)
	must(t, s.Write(t.Context(), say("a", 0, 6000)))
	wantError(t, s.Write(t.Context(), say("a", 1, 6000)), "maximum bytes")
	wantHistory(t, s, "a", 0, say("a", 0, 6000))

	must(t, s.Write(t.Context(), say("a", 1, 0)))
	must(t, js.DeleteStream(t.Context(), "STENO"))
	wantError(t, s.Write(t.Context(), say("a", 2, 0)), "stream not found")
}
