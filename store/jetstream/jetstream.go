package jetstream

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	natsjs "github.com/nats-io/nats.go/jetstream"

	"github.com/steno/steno/store"
	"github.com/steno/steno/store/internal/backend"
	"github.com/steno/steno/store/internal/derived"
	"github.com/steno/steno/store/internal/index"
)

const (
	defaultStream = "STENO"
	// format is the version of the layout, kept in the stream's metadata.
	format    = 2
	formatKey = "steno.format"
	// openTimeout outlasts an election.
	openTimeout = 20 * time.Second
)

// Options configure [Open]. Nil, or a zero field, means the default.
type Options struct {
	// Stream names the stream: letters, digits, '-' and '_'. The default is "STENO".
	Stream string
	// Replicas is how many servers hold a new stream, from 1 to 5. The default is 3
	// in a cluster and 1 otherwise. If it is set, a stream with fewer is refused.
	Replicas int
	// MaxBytes bounds a new stream. The default is no bound or, in an account that requires
	// one, as much of 1 GiB as that allows.
	MaxBytes int64
	// Domain names the JetStream domain that has the stream, if that is not the server's own.
	Domain string
	// MustExist makes Open create nothing, and fail with an error that wraps
	// [fs.ErrNotExist] if the stream is not there.
	MustExist bool
	// NATS has options for the connection, such as credentials and TLS. They
	// override the store's own, which make it reconnect without end. They also
	// hold for the connections that carry ephemerals.
	NATS []nats.Option
	// StallTimeout makes a call fail with steno.ErrStalled once the servers have not
	// answered for that long. A watch waits on. The default is no limit.
	StallTimeout time.Duration
	// CacheDir is a folder for the summaries, statements and search index that this
	// machine has derived, and for the user alone to read. Without one that can be written,
	// each Store derives them anew.
	CacheDir string
	// OnUpgrade, if set, is told how many threads of an earlier format are upgraded.
	OnUpgrade func(done, total int)
}

// A Store is a [store.Store] in one stream, and a [store.Relay] over core NATS.
type Store struct {
	conn   *nats.Conn
	js     natsjs.JetStream
	stream natsjs.Stream
	name   string
	// maxMessage is the stream's limit on a message, if it is positive.
	maxMessage   int
	heads        heads
	relay        relay
	added        atomic.Int64
	stallTimeout time.Duration
	catalog      *derived.DB
	index        *index.Index
	// dial opens another connection like conn.
	dial func(context.Context) (*nats.Conn, error)

	open  context.Context
	close context.CancelFunc
}

var (
	_ store.Store      = (*Store)(nil)
	_ store.Relay      = (*Store)(nil)
	_ store.RemovalLog = (*Store)(nil)
	_ store.Leaser     = (*Store)(nil)
	_ store.Counter    = (*Store)(nil)
	_ store.Bookmarker = (*Store)(nil)
	_ store.Accountant = (*Store)(nil)
	_ store.Searcher   = (*Store)(nil)
	_ store.Pruner     = (*Store)(nil)
	_ store.Checker    = (*Store)(nil)
)

// Open connects to the servers of url, and opens the stream or creates it. The url is
//
//	nats://[USER:PASSWORD@|TOKEN@]HOST[:PORT][,HOST[:PORT]…][?stream=NAME&replicas=N&max_bytes=SIZE&domain=NAME]
//
// or the same with tls://. What it says overrides opts, which may be nil. Open
// fails at once if no server answers, and waits 20 seconds for a quorum. It upgrades an earlier
// release's format, and refuses a later one's with [store.ErrNewerFormat]. No error holds a password
// or token. The store outlives ctx.
func Open(ctx context.Context, url string, opts *Options) (*Store, error) {
	o := *cmp.Or(opts, &Options{})
	at, err := parseURL(url, &o)
	if err != nil {
		return nil, err
	}
	s := &Store{name: cmp.Or(o.Stream, defaultStream), stallTimeout: o.StallTimeout}
	s.dial = func(ctx context.Context) (*nats.Conn, error) { return connect(ctx, at.servers, o.NATS) }
	s.conn, err = s.dial(ctx)
	if err != nil {
		return nil, fmt.Errorf("connecting to NATS at %s: %w", at.hosts, err)
	}
	s.open, s.close = context.WithCancel(context.Background())
	attaching, cancel := context.WithTimeout(ctx, openTimeout)
	defer cancel()
	err = s.attach(attaching, &o)
	if err == nil {
		s.openCaches(o.CacheDir)
		err = s.upgrade(ctx, o.OnUpgrade)
	}
	if err != nil {
		_ = s.Close()
		return nil, fmt.Errorf("stream %s at %s: %w", s.name, at.hosts, err)
	}
	return s, nil
}

func connect(ctx context.Context, servers string, options []nats.Option) (*nats.Conn, error) {
	options = append([]nats.Option{
		nats.Name("steno"),
		nats.MaxReconnects(-1),
		nats.ReconnectWait(250 * time.Millisecond),
		nats.PingInterval(5 * time.Second),
		// The store repeats a request itself, so a queued one would only be stale.
		nats.ReconnectBufSize(-1),
		// The default handler prints.
		nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {}),
	}, options...)
	type result struct {
		conn *nats.Conn
		err  error
	}
	done := make(chan result)
	go func() {
		conn, err := nats.Connect(servers, options...)
		select {
		case done <- result{conn, err}:
		case <-ctx.Done():
			if err == nil {
				conn.Close()
			}
		}
	}()
	select {
	case r := <-done:
		return r.conn, r.err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// attach finds or creates the stream.
func (s *Store) attach(ctx context.Context, o *Options) (err error) {
	if o.Domain == "" {
		s.js, err = natsjs.New(s.conn)
	} else {
		s.js, err = natsjs.NewWithDomain(s.conn, o.Domain)
	}
	if err != nil {
		return err
	}
	// In a cluster, nobody answers during an election. A leaf node is a cluster of its own.
	cluster := s.conn.ConnectedClusterName()
	clustered := cluster != "" && cluster != s.conn.ConnectedServerName()
	err = s.retry(ctx, func(ctx context.Context) (err error) {
		s.stream, err = s.js.Stream(ctx, s.name)
		switch {
		case errors.Is(err, nats.ErrNoResponders) && !clustered && o.Domain != "":
			return fmt.Errorf("no JetStream answers in the domain %q", o.Domain)
		case errors.Is(err, nats.ErrNoResponders) && !clustered:
			return errors.New("JetStream is not enabled on the server; from a leaf node, name the hub's with ?domain=NAME")
		case !errors.Is(err, natsjs.ErrStreamNotFound):
			return err
		case o.MustExist:
			return fmt.Errorf("there is no store yet: %w", fs.ErrNotExist)
		}
		s.stream, err = s.create(ctx, o)
		if errors.Is(err, natsjs.ErrStreamNameAlreadyInUse) {
			return fmt.Errorf("%w: %w", errAgain, err)
		}
		return err
	})
	if err != nil {
		return err
	}
	found := &s.stream.CachedInfo().Config
	s.maxMessage = int(found.MaxMsgSize)
	return s.check(found, o.Replicas)
}

// check refuses a stream that is not steno's, or that cannot keep its promises.
func (s *Store) check(c *natsjs.StreamConfig, replicas int) error {
	version, err := strconv.Atoi(c.Metadata[formatKey])
	switch {
	case err != nil || version < 1:
		return errors.New("it is not a steno store; name another with ?stream=NAME")
	case version > format:
		return backend.NewerFormat(version, format)
	case !slices.Contains(c.Subjects, s.subject(">")):
		return fmt.Errorf("its subjects must include %s", s.subject(">"))
	case c.SubjectTransform != nil:
		return errors.New("it would keep messages where they are not looked for; remove its subject_transform")
	case c.NoAck:
		return errors.New("it would confirm no write; turn no_ack off")
	case c.Retention != natsjs.LimitsPolicy || c.MaxAge > 0 || c.MaxMsgsPerSubject > 0 ||
		c.Discard != natsjs.DiscardNew && (c.MaxMsgs > 0 || c.MaxBytes > 0):
		return errors.New("it would drop old messages; give it limits retention, discard new, and no max_age or max_msgs_per_subject")
	case c.Storage != natsjs.FileStorage || c.PersistMode == natsjs.AsyncPersistMode:
		return errors.New("it would confirm what is only in memory; give it file storage and the default persist_mode")
	case c.AllowDirect:
		return errors.New("it would let followers answer with stale data; turn allow_direct off")
	case c.Replicas < replicas:
		return fmt.Errorf("it has %d of the %d replicas asked for; raise them with \"nats stream edit\"", c.Replicas, replicas)
	}
	return nil
}

// Close ends all calls and watches, and closes the connections. Closing again
// does nothing.
func (s *Store) Close() error {
	s.close()
	s.conn.Close()
	if s.catalog == nil {
		return nil
	}
	return errors.Join(s.index.Close(), s.catalog.Close())
}
