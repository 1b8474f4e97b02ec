package jetstream

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/steno/steno/store"
	"github.com/steno/steno/store/internal/backend"
)

const (
	// runHeader holds a run's JSON. It is in base64 because servers search the
	// headers' text for their own, and a title is a user's text.
	runHeader = "Steno-Run"
	// formatHeader is on the runs of every format after the first. It stops a store
	// that was opened before the stream was upgraded.
	formatHeader = "Steno-Format"
)

// A run is a message on a thread's subject: consecutive envelopes, one on each line.
// The last run is the thread's head. One whose NextSeq is 0 is a tombstone.
type run struct {
	// Thread is where the thread stands after the run.
	Thread store.Thread `json:"thread"`
	// First is the seq of its first envelope.
	First int64 `json:"first"`
	// Prev is the stream sequence of the message before it on the subject, or 0.
	Prev uint64 `json:"prev"`
	// Parts, if set, is the subject of the messages that hold the lines. The body
	// is then a JSON array of their stream sequences.
	Parts string `json:"parts,omitempty"`
	// Removed is when the thread was last deleted. Each run takes it from the one before,
	// and a tombstone from the server's time for its message.
	Removed time.Time `json:"removed,omitzero"`
	// Base is the stream sequence up to which the subject's runs no longer count, since the
	// thread was deleted or rewritten. Each run takes it from the one before.
	Base uint64 `json:"base,omitempty"`
	// Rewrites marks the run that takes the place of all before it.
	Rewrites bool `json:"rewrites,omitempty"`
	// Zstd says that the lines are compressed.
	Zstd bool `json:"zstd,omitempty"`

	at     uint64 // its stream sequence; 0 if there is no such message
	body   []byte
	format int
	// swept says that this store has swept all the thread's parts since it read the head.
	swept bool
}

func (r *run) exists() bool { return r.Thread.NextSeq > 0 }

// follower returns the run that comes after r, as yet without envelopes.
func (r *run) follower() run {
	next := run{Thread: r.Thread, First: r.Thread.NextSeq, Prev: r.at, Removed: r.Removed, Base: r.Base}
	if !r.exists() {
		next.Base = r.at
	}
	return next
}

// compress leaves a single envelope as it is, so that appending one stays quick.
func (r *run) compress() {
	if r.Thread.NextSeq-r.First > 1 {
		r.body = backend.Compress(r.body)
		r.Zstd = true
	}
}

func (s *Store) subject(tokens ...string) string {
	return "steno." + s.name + "." + strings.Join(tokens, ".")
}

func (s *Store) runsOf(threadID string) string { return s.subject("runs", key(threadID)) }
func (s *Store) allRuns() string               { return s.subject("runs", "*") }

// key makes one short token of any id.
func key(threadID string) string {
	sum := sha256.Sum256([]byte(threadID))
	return hex.EncodeToString(sum[:16])
}

func (r *run) header() (string, error) {
	text, err := json.Marshal(r)
	return base64.StdEncoding.EncodeToString(text), err
}

func decodeRun(at uint64, header nats.Header, body []byte) (run, error) {
	version, _ := strconv.Atoi(header.Get(formatHeader))
	if version > format {
		return run{}, backend.NewerFormat(version, format)
	}
	r := run{at: at, body: body, format: max(version, 1)}
	text, err := base64.StdEncoding.DecodeString(header.Get(runHeader))
	if err == nil {
		err = json.Unmarshal(text, &r)
	}
	if err != nil {
		return run{}, fmt.Errorf("%w: message %d has no valid %s header: %w", store.ErrDamaged, at, runHeader, err)
	}
	if r.format == 1 && r.exists() {
		backend.FillIn(&r.Thread)
	}
	return r, nil
}

// lines returns a run's envelopes as JSON, one for each.
func (s *Store) lines(ctx context.Context, r *run) ([][]byte, error) {
	body := r.body
	if r.Parts != "" {
		var err error
		if body, err = s.joinParts(ctx, r); err != nil {
			return nil, err
		}
	}
	if r.Zstd {
		var err error
		if body, err = backend.Decompress(body); err != nil {
			return nil, fmt.Errorf("%w: message %d: %w", store.ErrDamaged, r.at, err)
		}
	}
	lines := backend.Lines(body)
	if int64(len(lines)) != r.Thread.NextSeq-r.First {
		return nil, errMissing
	}
	return lines, nil
}
