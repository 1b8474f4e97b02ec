package ledger

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/steno/steno/envelope"
	"github.com/steno/steno/internal/standing"
)

// lineage is a thread's labels, and whom it inherits them from.
type lineage struct {
	labels map[string]string
	// labelTimes has when each label was last changed.
	labelTimes map[string]time.Time
	parentID   string
	fork       bool
	// sawAncestors is whether [Thread.SeeAncestors] was called.
	sawAncestors bool
}

// Labels returns the thread's labels, which the caller must not change.
func (l *lineage) Labels() map[string]string { return l.labels }

func (l *lineage) recordLineage(e entry) {
	l.labels = standing.Labels(l.labels, e.detail)
	for key := range e.detail.Labels {
		if l.labelTimes == nil {
			l.labelTimes = map[string]time.Time{}
		}
		l.labelTimes[key] = e.Time
	}
	if l.parentID == "" {
		l.parentID = e.ParentThreadID
		l.fork = e.detail.Fork
	}
}

// NewLabels returns the labels of a note. If that is from a transcript, as when a backup is
// imported, it leaves out those that have been changed since.
func (l *lineage) NewLabels(note *envelope.Envelope) map[string]string {
	labels := note.Detail().Labels
	if strings.HasPrefix(note.Key, labelsPrefix) {
		maps.DeleteFunc(labels, func(key, _ string) bool { return note.Time.Before(l.labelTimes[key]) })
	}
	return labels
}

const labelsPrefix = "labels/"

// Subagents returns the threads in use that a thread has spawned.
func (l *Ledger) Subagents(id string) []*Thread {
	var spawned []*Thread
	for _, t := range l.threads {
		if t.parentID == id && !t.fork {
			spawned = append(spawned, t)
		}
	}
	return spawned
}

// ID returns the thread's id.
func (t *Thread) ID() string { return t.id }

// Label appends to dst a note that sets those of labels that t does not have yet.
func (t *Thread) Label(dst []envelope.Envelope, labels map[string]string, at time.Time) []envelope.Envelope {
	t.out = dst
	t.label(labels, at)
	dst = t.out
	t.out = nil
	return dst
}

func (t *Thread) label(labels map[string]string, at time.Time) {
	changes := maps.Clone(labels)
	maps.DeleteFunc(changes, func(key, value string) bool { return t.labels[key] == value })
	if len(changes) == 0 || t.next == 0 && !t.removedAt.IsZero() {
		return
	}
	var pairs []string
	for _, key := range slices.Sorted(maps.Keys(changes)) {
		pairs = append(pairs, key+"="+changes[key])
	}
	if t.next == 0 {
		t.begin(at)
	}
	note := envelope.Envelope{
		Kind: envelope.SystemNote, ThreadID: t.id, Key: labelsPrefix + strconv.FormatInt(t.next, 10), Time: at,
		Note: envelope.NoteLabels, Text: "Labels: " + strings.Join(pairs, ", "),
	}
	note.SetDetail(envelope.Detail{Labels: changes})
	t.add(note)
}
