package ingest

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/steno/steno"
	"github.com/steno/steno/access"
	"github.com/steno/steno/store"
)

type threadsRequest struct {
	Threads []string `json:"threads"`
}

type positionsAnswer struct {
	Positions map[string]int64 `json:"positions"`
}

// positions says where each thread stands. Another token's looks like one that is not there.
func (h *Handler) positions(ctx context.Context, token access.Token, body []byte) (positionsAnswer, error) {
	var request threadsRequest
	answer := positionsAnswer{map[string]int64{}}
	if json.Unmarshal(body, &request) != nil || len(request.Threads) > maxPerRequest {
		return answer, badRequest(`the body must be {"threads": [...]}, with up to %d ids`, maxPerRequest)
	}
	for _, id := range request.Threads {
		next, err := h.position(ctx, id)
		if errors.Is(err, errRemoved) {
			continue
		}
		if err == nil && next > 0 {
			err = h.owners.check(ctx, token.Name, id, true, false)
		}
		if errors.Is(err, errForeign) || errors.Is(err, store.ErrDamaged) {
			next = 0
			err = nil // sending it tells why
		}
		if err != nil {
			return answer, err
		}
		answer.Positions[id] = next
	}
	return answer, nil
}

// heartbeat passes on to the store that the turns of a token's own threads are being recorded.
func (h *Handler) heartbeat(ctx context.Context, token access.Token, body []byte) error {
	answer, err := h.positions(ctx, token, body)
	if err != nil {
		return err
	}
	var own []string
	for id, next := range answer.Positions {
		if next > 0 {
			own = append(own, id)
		}
	}
	if s, ok := h.store.(steno.Heartbeater); ok && len(own) > 0 {
		return s.Heartbeat(ctx, own)
	}
	return nil
}
