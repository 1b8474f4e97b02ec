package steno

import (
	"context"
	"fmt"
	"regexp"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/steno/steno/envelope"
)

const (
	maxLabels     = 32
	maxLabelKey   = 63 // not in labelKey, where a count costs each program 2 MB to compile
	maxLabelValue = 256
)

var labelKey = regexp.MustCompile(`^[\p{L}\p{N}_][\p{L}\p{N}_./-]*$`)

// CheckLabels returns an error unless there are at most 32 labels, whose keys are up to 63
// letters, digits and "_./-", and whose values are one line of up to 256 bytes.
func CheckLabels(labels map[string]string) error {
	if len(labels) > maxLabels {
		return fmt.Errorf("%d labels are more than %d", len(labels), maxLabels)
	}
	for key, value := range labels {
		if !labelKey.MatchString(key) || utf8.RuneCountInString(key) > maxLabelKey {
			return fmt.Errorf("the label key %.80q is not up to 63 letters, digits and _./-", key)
		}
		if len(value) > maxLabelValue || !utf8.ValidString(value) || strings.ContainsFunc(value, unicode.IsControl) {
			return fmt.Errorf("the value of the label %s is not one line of up to %d bytes", key, maxLabelValue)
		}
	}
	return nil
}

// Label sets labels on a thread, such as tenant=acme, and leaves its others as they are. An
// empty value takes a label off. Labels are part of the transcript. They count for the whole
// thread, and sub-agents and forks inherit them. As with [Recorder.Append], label a Codex
// thread only once Codex has started it; [Options.Labels] are on a thread from its start.
func (r *Recorder) Label(ctx context.Context, threadID string, labels map[string]string) error {
	if err := CheckLabels(labels); err != nil {
		return err
	}
	note := envelope.Envelope{Kind: envelope.SystemNote, ThreadID: threadID, Note: envelope.NoteLabels}
	if !r.opts.Offline {
		note.Time = time.Now()
	}
	note.SetDetail(envelope.Detail{Labels: labels})
	return r.Append(ctx, note)
}
