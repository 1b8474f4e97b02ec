package kimi

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
)

var (
	// ErrNoServer means that no usable server was found. The error that wraps it
	// says where [Discover] looked, and what was wrong with each file there.
	ErrNoServer = errors.New("no server found")
	// ErrSeveralServers means that more than one server is usable. The error that
	// wraps it names each one's file, for [DiscoverOptions.File].
	ErrSeveralServers = errors.New("several servers are running")
)

const howToStart = `start one with "kimi web --no-open" ("kimi server run" on 0.27)`

// A Server is a running Kimi Code server.
type Server struct {
	// URL is where it listens, such as http://127.0.0.1:58627. It is on loopback.
	URL string
	// ID is the id in its instance file. A lock has none.
	ID string
	// Version is Kimi Code's, such as 2.1.0.
	Version string
	PID     int
	// File is the lock or instance file that names it.
	File string
}

// Discover finds the server: the one in [DiscoverOptions.File]; else the one in
// server/lock, if its process lives; else the only usable one in
// server/instances. A usable server has a live process, a loopback address and a
// healthy answer, and an instance also has an id, a version and a heartbeat at
// most 60 s old. Discover sends no token, and changes no file.
//
// With no usable server the error wraps [ErrNoServer], and with more than one
// [ErrSeveralServers].
func Discover(ctx context.Context, opts *DiscoverOptions) (Server, error) {
	if opts == nil {
		opts = &DiscoverOptions{}
	}
	if opts.File != "" {
		server, err := examine(ctx, opts.File, false, opts)
		if err != nil {
			return Server{}, fmt.Errorf("%w: %w; %s", ErrNoServer, err, howToStart)
		}
		return server, nil
	}
	home, err := opts.home()
	if err != nil {
		return Server{}, err
	}
	lock, instances := filepath.Join(home, "server", "lock"), filepath.Join(home, "server", "instances")
	none := fmt.Errorf("%w in %s or %s", ErrNoServer, lock, filepath.Join(instances, "*.json"))

	server, err := examine(ctx, lock, false, opts)
	switch {
	case err == nil:
		return server, nil
	case errors.Is(err, errStale), errors.Is(err, errUnreadable):
		if !errors.Is(err, fs.ErrNotExist) {
			none = fmt.Errorf("%w; %w", none, err)
		}
	default:
		return Server{}, fmt.Errorf("%w: %w; stop that process, or remove the lock if it is not Kimi Code's", ErrNoServer, err)
	}

	servers, faults := examineAll(ctx, instances, opts)
	switch len(servers) {
	case 0:
		for _, fault := range faults {
			none = fmt.Errorf("%w; %w", none, fault)
		}
		return Server{}, fmt.Errorf("%w; %s", none, howToStart)
	case 1:
		return servers[0], nil
	}
	var names []string
	for _, s := range servers {
		names = append(names, fmt.Sprintf("%q at %s (pid %d, %s)", s.ID, s.URL, s.PID, s.File))
	}
	return Server{}, fmt.Errorf("%w: %s; stop all but one, or name one's file as kimi:///path/to/file",
		ErrSeveralServers, strings.Join(names, ", "))
}

// examineAll examines the instance files in dir side by side, so that a server
// that hangs does not use up the others' time.
func examineAll(ctx context.Context, dir string, opts *DiscoverOptions) (servers []Server, faults []error) {
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, []error{err}
	}
	found, errs := make([]Server, len(entries)), make([]error, len(entries))
	var wg sync.WaitGroup
	for i, entry := range entries {
		if filepath.Ext(entry.Name()) == ".json" {
			wg.Go(func() { found[i], errs[i] = examine(ctx, filepath.Join(dir, entry.Name()), true, opts) })
		}
	}
	wg.Wait()
	for i, err := range errs {
		if err != nil {
			faults = append(faults, err)
		} else if found[i] != (Server{}) {
			servers = append(servers, found[i])
		}
	}
	return servers, faults
}
