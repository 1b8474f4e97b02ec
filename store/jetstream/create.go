package jetstream

import (
	"cmp"
	"context"
	"strconv"

	natsjs "github.com/nats-io/nats.go/jetstream"
)

// Codes with which a server refuses a new stream's settings.
const (
	codeNotClustered     = 10074
	codeMaxBytesRequired = 10113
)

// defaultMaxBytes bounds a new stream where the account requires a bound.
const defaultMaxBytes = 1 << 30

// create makes the stream. It learns what is allowed from the server's refusals: the
// server that it is connected to may be a leaf node, and unlike the one that stores.
func (s *Store) create(ctx context.Context, o *Options) (natsjs.Stream, error) {
	config := natsjs.StreamConfig{
		Name: s.name, Description: "steno transcripts", Subjects: []string{s.subject(">")},
		Storage: natsjs.FileStorage, Replicas: cmp.Or(o.Replicas, 3), MaxBytes: o.MaxBytes,
		Discard: natsjs.DiscardNew, AllowRollup: true, Metadata: map[string]string{formatKey: strconv.Itoa(format)},
	}
	for {
		stream, err := s.js.CreateStream(ctx, config)
		switch {
		case hasCode(err, codeNotClustered) && o.Replicas == 0 && config.Replicas > 1:
			config.Replicas = 1
		case hasCode(err, codeMaxBytesRequired) && config.MaxBytes == 0:
			account, err := s.js.AccountInfo(ctx)
			if err != nil {
				return nil, err
			}
			config.MaxBytes = allowedBytes(&account.Limits, config.Replicas)
		default:
			return stream, err
		}
	}
}

func allowedBytes(limits *natsjs.AccountLimits, replicas int) int64 {
	allowed := int64(defaultMaxBytes)
	for _, limit := range []int64{limits.StoreMaxStreamBytes, limits.MaxStore / int64(replicas)} {
		if limit > 0 {
			allowed = min(allowed, limit)
		}
	}
	return allowed
}
