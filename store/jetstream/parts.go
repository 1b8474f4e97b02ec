package jetstream

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	natsjs "github.com/nats-io/nats.go/jetstream"

	"github.com/steno/steno/store"
)

// partsOf returns the subject of a thread's parts. It ends in the Prev of the run
// that they are meant for, and a token for the attempt.
func (s *Store) partsOf(threadID, prev, attempt string) string {
	return s.subject("parts", key(threadID), prev, attempt)
}

// splitParts stores r's body in parts, and makes r refer to them. They count only
// once r is stored.
func (s *Store) splitParts(ctx context.Context, r *run, size int) (err error) {
	r.Parts = s.partsOf(r.Thread.ID, strconv.FormatUint(r.Prev, 10), rand.Text())
	var seqs []uint64
	for part := range slices.Chunk(r.body, size) {
		err := s.retry(ctx, func(ctx context.Context) error {
			ack, err := s.publish(ctx, r.Parts, nil, part)
			if err == nil {
				seqs = append(seqs, ack)
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	r.body, err = json.Marshal(seqs)
	return err
}

func (s *Store) joinParts(ctx context.Context, r *run) (body []byte, err error) {
	var seqs []uint64
	if err := json.Unmarshal(r.body, &seqs); err != nil {
		return nil, fmt.Errorf("%w: message %d: %w", store.ErrDamaged, r.at, err)
	}
	for _, seq := range seqs {
		msg, err := s.get(ctx, func(ctx context.Context) (*natsjs.RawStreamMsg, error) { return s.stream.GetMsg(ctx, seq) })
		if err != nil {
			return nil, err
		}
		if msg == nil || msg.Subject != r.Parts {
			return nil, errMissing
		}
		body = append(body, msg.Data...)
	}
	return body, nil
}

// sweep removes the parts of a thread whose run can no longer be stored, because
// another has its place. With a prev other than "*" it looks at that place alone.
// What it fails to remove only takes up room, until the next sweep.
func (s *Store) sweep(ctx context.Context, threadID, prev string) {
	ctx, cancel := context.WithTimeout(ctx, firstPatience)
	defer cancel()
	subjects, err := s.subjects(ctx, s.partsOf(threadID, prev, "*"))
	if err != nil {
		return
	}
	for subject := range subjects {
		tokens := strings.Split(subject, ".")
		place, err := strconv.ParseUint(tokens[len(tokens)-2], 10, 64)
		if err != nil {
			continue
		}
		// If the run there is not the place's own, someone removed that one: keep the rest.
		winner, err := s.next(ctx, s.runsOf(threadID), place+1)
		if err == nil && winner.at != 0 && winner.Parts != subject && (winner.Prev == place || !winner.exists()) {
			_ = s.stream.Purge(ctx, natsjs.WithPurgeSubject(subject))
		}
	}
}
