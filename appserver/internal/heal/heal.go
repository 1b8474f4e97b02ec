// Package heal fills a transcript in from Codex's history, and notes what history lacks.
// A connection, the proxy and the observer all heal through it.
package heal

import (
	"context"
	"slices"
	"time"

	"github.com/steno/steno"
	"github.com/steno/steno/envelope"
	"github.com/steno/steno/internal/keys"
)

// Unrepeatable lists the notifications of a turn that history lacks, as it lacks all requests.
var Unrepeatable = map[string]bool{
	"serverRequest/resolved": true, "item/autoApprovalReview/started": true, "item/autoApprovalReview/completed": true,
	"error": true, "warning": true, "guardianWarning": true, "model/rerouted": true, "hook/completed": true,
}

// Append appends in batches, so that the recorder's buffer stays within its bounds.
func Append(ctx context.Context, rec *steno.Recorder, history []envelope.Envelope) error {
	const batch = 256
	for envelopes := range slices.Chunk(history, batch) {
		if err := rec.Append(ctx, envelopes...); err != nil {
			return err
		}
	}
	return nil
}

// Gap returns a gap note, of which a thread gets one for each subject. If the caller marks
// it as recovered, a whole rollout closes it.
func Gap(threadID, subject, text string, at time.Time) envelope.Envelope {
	return envelope.Envelope{
		Kind: envelope.SystemNote, ThreadID: threadID, Time: at.UTC(),
		Note: envelope.NoteGap, Text: text, Key: keys.Event("", string(envelope.NoteGap), subject),
	}
}
