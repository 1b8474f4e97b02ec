package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/spf13/cobra"

	"github.com/steno/steno/store"
	"github.com/steno/steno/store/jetstream"
	"github.com/steno/steno/store/sqlite"
)

// defaultStore is the value of --store that means the same as giving none.
const defaultStore = "default"

var urlScheme = regexp.MustCompile(`^([A-Za-z][A-Za-z0-9+.-]+)://`)

// A fullStore has all that both of steno's back ends have, as any that a storeFlag opens does.
type fullStore interface {
	store.Store
	store.RemovalLog
	store.Leaser
	store.Counter
	store.Bookmarker
	store.Searcher
	store.Pruner
	store.Checker
}

var _, _ fullStore = (*sqlite.Store)(nil), (*jetstream.Store)(nil)

// A storeFlag is the value of --store, and every command's only way to a store.
type storeFlag string

func (f *storeFlag) bind(cmd *cobra.Command) {
	cmd.Flags().Var(f, "store", "the `STORE`: a file, or a nats:// or tls:// URL (default $STENO_STORE, else in your data folder)")
}

func (f *storeFlag) String() string { return string(*f) }
func (f *storeFlag) Type() string   { return "store" }

func (f *storeFlag) Set(value string) error {
	if value == "" {
		return errors.New("name a file or a URL")
	}
	*f = storeFlag(value)
	return nil
}

// location returns the store's path or URL, or "" for the data folder. A URL may
// hold a password.
func (f *storeFlag) location() string {
	if *f == defaultStore {
		return os.Getenv("STENO_STORE")
	}
	return cmp.Or(string(*f), os.Getenv("STENO_STORE"))
}

func (f *storeFlag) remote() bool { return urlScheme.MatchString(f.location()) }

// create opens the store for writing, and makes it if need be.
func (f *storeFlag) create(ctx context.Context) (store.Store, error) { return f.open(ctx, false) }

// read gives use the store, which it never makes, and closes it.
func (f *storeFlag) read(ctx context.Context, use func(store.Store) error) error {
	s, err := f.open(ctx, true)
	if err != nil {
		return err
	}
	return addError(use(s), s.Close())
}

func (f *storeFlag) open(ctx context.Context, mustExist bool) (s store.Store, err error) {
	where := f.location()
	meter := &threadMeter{stderr: os.Stderr, task: "Upgrading the store"}
	defer meter.clear()
	switch scheme := urlScheme.FindStringSubmatch(where); {
	case scheme == nil:
		if where == "" {
			if where, err = sqlite.DefaultPath(); err != nil {
				return nil, fmt.Errorf("%w (name a store with --store or $STENO_STORE)", err)
			}
		}
		s, err = sqlite.Open(ctx, where, &sqlite.Options{MustExist: mustExist, StallTimeout: storeStall, OnUpgrade: meter.update})
	case strings.EqualFold(scheme[1], "nats"), strings.EqualFold(scheme[1], "tls"):
		opts, envErr := jetstream.OptionsFromEnv()
		if envErr != nil {
			return nil, envErr
		}
		opts.MustExist = mustExist
		opts.StallTimeout = storeStall
		opts.OnUpgrade = meter.update
		opts.CacheDir = cacheDir()
		if s, err = jetstream.Open(ctx, where, opts); errors.As(err, new(*fs.PathError)) {
			return nil, err // a file of credentials is missing, not the store
		}
		where = "that NATS URL"
	default:
		return nil, fmt.Errorf("a store is a file, or a nats:// or tls:// URL, not %s", scheme[0])
	}
	if mustExist && errors.Is(err, fs.ErrNotExist) {
		err = fmt.Errorf(`there is no store at %s yet ("steno import" makes one of your past sessions, and "steno watch" keeps it up to date)`, where)
	}
	if err != nil {
		return nil, err
	}
	return s, nil
}

// cacheDir returns the folder for what this machine derives from a store on NATS, or "".
func cacheDir() string {
	folder, err := os.UserCacheDir()
	if err != nil {
		return os.Getenv("STENO_CACHE")
	}
	return cmp.Or(os.Getenv("STENO_CACHE"), filepath.Join(folder, "steno"))
}

// checkReplaced returns an error only if the store's file has been deleted, moved or replaced.
func checkReplaced(ctx context.Context, s store.Store) error {
	if _, err := s.Thread(ctx, "none"); errors.Is(err, store.ErrReplaced) {
		return err
	}
	return nil
}
