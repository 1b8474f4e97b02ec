package format1

import (
	"bytes"
	"testing"

	"github.com/steno/steno"
	"github.com/steno/steno/envelope"
	"github.com/steno/steno/internal/capture"
	"github.com/steno/steno/internal/testkit/corpus"
)

// A recorder knows a stored fact by its key, so keys are part of the format: with
// other ones, it would double every thread that it resumes or imports.
func TestTheStoredKeysAreStillMade(t *testing.T) {
	var out bytes.Buffer
	for _, name := range []string{"subagent", "update-plan", "approval-declined", "interrupt-reasoning", "rollback", "raw-reroute-mid-turn"} {
		r := corpus.Get(t, "0.177.3/"+name)
		c := capture.Capture{
			Stream: capture.File{Name: name, Reader: bytes.NewReader(r.Stream(t))},
			Client: capture.File{Name: name, Reader: bytes.NewReader(r.Client(t))},
		}
		_, err := capture.Replay(t.Context(), c, steno.JSONLines(&out), steno.Options{NoEphemeral: true})
		must(t, err)
	}
	made := map[[2]string]bool{}
	for _, e := range corpus.Decode(t, out.Bytes()) {
		made[[2]string{e.ThreadID, e.Key}] = true
	}
	for line := range bytes.Lines(envelopeLines) {
		var e envelope.Envelope
		must(t, e.UnmarshalJSON(line))
		if recorded := e.ThreadID != "full" && e.Key != ""; recorded && !made[[2]string{e.ThreadID, e.Key}] {
			t.Errorf("the %s at seq %d of %s is no longer given the key %s", e.Kind, e.Seq, e.ThreadID, e.Key)
		}
	}
}
