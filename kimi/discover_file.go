package kimi

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"net/http"
	"net/netip"
	"os"
	"strings"
	"time"
)

const (
	maxHeartbeatAge = time.Minute
	// startupGrace is how long a server that does not listen counts as starting.
	startupGrace  = time.Minute
	healthTimeout = 10 * time.Second
)

var (
	errUnreadable = errors.New("cannot be read")
	errStale      = errors.New("is stale")
	errNotReady   = errors.New("the server is starting or overloaded")
)

// A serverFile is a lock (0.27) or an instance file (later versions).
type serverFile struct {
	ID          string `json:"server_id"`
	Version     string `json:"host_version"`
	PID         int    `json:"pid"`
	Host        string `json:"host"`
	Port        int    `json:"port"`
	StartedAt   moment `json:"started_at"`
	HeartbeatAt moment `json:"heartbeat_at"`
}

// A moment is a time in epoch milliseconds or RFC 3339. Any other form is zero.
type moment struct{ time.Time }

func (m *moment) UnmarshalJSON(data []byte) error {
	var ms float64
	if json.Unmarshal(data, &ms) != nil {
		_ = m.Time.UnmarshalJSON(data)
	} else if ms != 0 {
		m.Time = time.UnixMilli(int64(ms))
	}
	return nil
}

// examine returns the server that a file names, if it is usable.
func examine(ctx context.Context, path string, instance bool, opts *DiscoverOptions) (Server, error) {
	var f serverFile
	data, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(data, &f)
	}
	if err != nil {
		return Server{}, fmt.Errorf("%s %w: %w", path, errUnreadable, err)
	}
	if f.PID <= 0 || f.PID > math.MaxInt32 || !alive(f.PID) {
		return Server{}, fmt.Errorf("%s %w: process %d is not running", path, errStale, f.PID)
	}
	address, err := f.address(instance || !f.HeartbeatAt.IsZero())
	if err != nil {
		return Server{}, fmt.Errorf("%s: %w", path, err)
	}
	server := Server{URL: "http://" + address.String(), ID: f.ID, Version: f.Version, PID: f.PID, File: path}
	if err := newClient(server, opts).health(ctx); err != nil {
		_, closed := errors.AsType[dialError](err)
		if closed && f.young() || overloaded(err) || errors.Is(err, context.DeadlineExceeded) {
			err = fmt.Errorf("%w: %w", errNotReady, err)
		}
		return Server{}, fmt.Errorf("%s: no healthy answer: %w", path, err)
	}
	return server, nil
}

// young reports whether the server may yet begin to listen: it writes its file first.
func (f serverFile) young() bool { return time.Since(f.StartedAt.Time) < startupGrace }

// address checks all that can be checked without the network.
func (f serverFile) address(instance bool) (none netip.AddrPort, _ error) {
	host, err := netip.ParseAddr(strings.Trim(f.Host, "[]"))
	if strings.EqualFold(f.Host, "localhost") {
		host = netip.AddrFrom4([4]byte{127, 0, 0, 1})
		err = nil
	}
	switch age := time.Since(f.HeartbeatAt.Time); {
	case instance && f.HeartbeatAt.IsZero():
		return none, errors.New("it has no heartbeat")
	case instance && age > maxHeartbeatAge:
		return none, fmt.Errorf("its heartbeat is %.0f s old, over the limit of %.0f s", age.Seconds(), maxHeartbeatAge.Seconds())
	case err != nil || !host.IsLoopback() || host.Zone() != "":
		return none, fmt.Errorf("its host %q is not loopback, and the token goes nowhere else", f.Host)
	case f.Port == 0 && f.young():
		return none, fmt.Errorf("%w: it has no port yet", errNotReady)
	case f.Port < 1 || f.Port > math.MaxUint16:
		return none, fmt.Errorf("its port %d is out of range", f.Port)
	case instance && f.ID == "":
		return none, errors.New("it has no server id")
	case instance && f.Version == "":
		return none, errors.New("it has no version")
	}
	return netip.AddrPortFrom(host, uint16(f.Port)), nil
}

func (c *client) health(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, healthTimeout)
	defer cancel()
	var health struct {
		OK bool `json:"ok"`
	}
	if err := c.get(ctx, "/healthz", &health); err != nil {
		return err
	}
	if !health.OK {
		return errors.New("the server says that it is not well")
	}
	return nil
}

// overloaded reports whether the server turned a request away for now.
func overloaded(err error) bool {
	e, ok := errors.AsType[*apiError](err)
	return ok && (e.Status == http.StatusServiceUnavailable || e.Status == http.StatusTooManyRequests)
}
