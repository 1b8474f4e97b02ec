package steno

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/steno/steno/envelope"
	"github.com/steno/steno/internal/codex/fact"
	"github.com/steno/steno/internal/jsontext"
	"github.com/steno/steno/internal/keys"
)

// Append records envelopes from another source, such as the host's own notes and
// session_ended, through the same gate, pacing, redaction, deduplication and
// numbering. Each needs a Kind and a ThreadID, and an ephemeral one an ItemID; if
// one is unfit, none is recorded. Seq is ignored. An envelope with no Key is known
// by its item and kind, and with no ItemID either it is always a new fact.
//
// A thread that has no session_started is given a bare one, and the real one is then
// dropped as a repeat: append to a Codex thread only once Codex has started it.
func (r *Recorder) Append(ctx context.Context, envelopes ...envelope.Envelope) error {
	if !r.Emitting() {
		return nil
	}
	own := make([]envelope.Envelope, 0, len(envelopes))
	var latest time.Time
	for i, e := range envelopes {
		if err := check(&e); err != nil {
			return fmt.Errorf("envelope %d of %d is unfit: %w", i+1, len(envelopes), err)
		}
		e.Seq = 0
		e.Details = bytes.Clone(e.Details)
		e.Unknown = bytes.Clone(e.Unknown)
		switch {
		case e.Ephemeral:
			e.Key = ""
		case e.Key == "" && e.ItemID != "":
			e.Key = keys.Item(e.TurnID, e.ItemID, e.Kind)
		case e.Key == "":
			e.Key = "appended/" + rand.Text()
		}
		if !e.Ephemeral || !r.opts.NoEphemeral {
			own = append(own, e)
			latest = e.Time
		}
	}
	if err := r.lock(); err != nil {
		return err
	}
	for i := range own {
		if own[i].Recovered {
			r.mapper.Apply(time.Time{}, &fact.Recovered{Envelope: &own[i]})
		}
	}
	r.pipeline.Add(own, latest)
	r.mu.Unlock()
	return r.pipeline.Deliver(ctx)
}

func check(e *envelope.Envelope) error {
	const jsonDepth = 10_000 // as in encoding/json
	switch input := strings.TrimSpace(e.ToolInputJSON); {
	case e.Kind == "" || e.ThreadID == "":
		return errors.New("it needs a Kind and a ThreadID")
	case e.Ephemeral && (e.ItemID == "" || e.Kind == envelope.SessionStarted):
		return errors.New("an ephemeral must be of an item, and have its ItemID")
	case input != "" && (input[0] != '{' || jsontext.Check(input, jsonDepth) != nil):
		return errors.New("its ToolInputJSON is not a JSON object")
	case len(e.Details)+len(e.Unknown) == 0:
		return nil
	}
	_, err := (&envelope.Envelope{Details: e.Details, Unknown: e.Unknown}).AppendSparseJSON(make([]byte, 0, 512))
	return err
}
