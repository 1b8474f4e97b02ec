package watch

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"

	"github.com/steno/steno/agent"
	"github.com/steno/steno/envelope"
	"github.com/steno/steno/internal/capture"
	"github.com/steno/steno/store"
)

// transcripts reads steno's own JSON lines, as `steno show --format jsonl` prints them.
var transcripts = agent.Agent{Name: "steno", Files: transcriptFiles{}}

type transcriptFiles struct{}

func (transcriptFiles) Folders() ([]string, error) { return nil, nil }

func (transcriptFiles) Find(string) iter.Seq2[string, error] {
	return func(func(string, error) bool) {}
}

func (transcriptFiles) Recognizes(line []byte) bool {
	var e struct {
		Version *int `json:"contract_version"`
	}
	return json.Unmarshal(line, &e) == nil && e.Version != nil
}

func (transcriptFiles) Read(ctx context.Context, file agent.File, _ agent.Place, emit func(envelope.Envelope) error) (agent.Place, error) {
	if file.Stream == nil {
		opened, err := os.Open(file.Path)
		if err != nil {
			return nil, err
		}
		defer opened.Close()
		file.Stream = opened
	}
	objects, err := capture.NewObjects(file.Stream, `{"contract_version"`)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file.Path, err)
	}
	defer objects.Close()
	next := map[string]int64{}
	for err == nil && ctx.Err() == nil {
		var object capture.Object
		object, err = objects.Next()
		if err != nil {
			break
		}
		var e envelope.Envelope
		if bad := e.UnmarshalJSON([]byte(object.Text)); bad != nil {
			file.OnBadLine(fmt.Errorf("%s:%d: %w", file.Path, object.Line, bad))
			continue
		}
		if !e.Ephemeral {
			err = emitInOrder(e, next, emit)
		}
	}
	if errors.Is(err, io.EOF) {
		return nil, nil
	}
	return nil, errors.Join(err, ctx.Err())
}

// emitInOrder emits e, after a gap note if envelopes are missing before it. Numbering them
// anew would hide that.
func emitInOrder(e envelope.Envelope, next map[string]int64, emit func(envelope.Envelope) error) error {
	due := next[e.ThreadID]
	next[e.ThreadID] = e.Seq + 1
	if e.Key == "" {
		e.Key = fmt.Sprint("seq/", e.Seq)
	}
	if e.Seq > due {
		err := emit(envelope.Envelope{
			Kind: envelope.SystemNote, ThreadID: e.ThreadID, Key: fmt.Sprint("/missing/", due, "-", e.Seq), Time: e.Time, Recovered: true,
			Note: envelope.NoteGap, Text: fmt.Sprintf("The imported transcript lacks its envelopes %d to %d.", due, e.Seq-1),
		})
		if err != nil {
			return err
		}
	}
	return emit(e)
}

// readStore emits every thread of another store. A damaged one goes to onDamage.
func readStore(ctx context.Context, s store.Store, onDamage func(error), emit func(envelope.Envelope) error) error {
	next := map[string]int64{}
	for t, err := range s.List(ctx, store.Query{}) {
		if err != nil {
			return err
		}
		for e, err := range s.History(ctx, t.ID, 0) {
			if errors.Is(err, store.ErrDamaged) {
				onDamage(err)
				break
			}
			if err == nil {
				err = emitInOrder(e, next, emit)
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}
