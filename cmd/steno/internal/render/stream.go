package render

import (
	"strings"
	"time"

	"github.com/steno/steno/envelope"
	"github.com/steno/steno/transcript"
)

// patience is how long a silent stream keeps the floor from the others.
const patience = time.Second

// A stream is an open item, of which the reader has seen the start. One stream
// has the floor at a time, so that two do not chop each other into fragments.
type stream struct {
	thread *thread
	item   *transcript.Item
	shown  string
	heard  time.Time // of its latest snapshot
	queued bool      // in Text.waiting
	paused bool      // the reader was told that it has outgrown liveHead
}

func (s *stream) output() bool { return s.item.Envelope.Kind == envelope.ToolCall }

// snapshot shows what an ephemeral adds to item, or has it wait for the floor.
func (t *Text) snapshot(th *thread, item *transcript.Item, e *envelope.Envelope) {
	if item.Envelope.Kind == envelope.ToolCall && (item.Envelope.Ephemeral || item.Envelope.ToolName != shell) {
		return // a patch is shown once it is whole
	}
	s := t.streams[item]
	if s == nil {
		s = &stream{thread: th, item: item}
		t.streams[item] = s
	}
	s.heard = e.Time
	holder := t.streams[t.floor]
	switch {
	case holder == nil, holder == s, holder.output() && !s.output(), e.Time.Sub(holder.heard) >= patience:
		t.advance(s)
	case !s.queued:
		s.queued = true
		t.waiting = append(t.waiting, s)
	}
}

// catchUp gives a free floor to the stream that has waited longest.
func (t *Text) catchUp() {
	for len(t.waiting) > 0 && t.streams[t.floor] == nil {
		s := t.waiting[0]
		t.waiting[0] = nil
		t.waiting = t.waiting[1:]
		s.queued = false
		if t.streams[s.item] == s {
			t.advance(s)
		}
	}
}

// advance writes what is new in s. A snapshot that does not go on from what was
// shown is left for the final text to settle.
func (t *Text) advance(s *stream) {
	all := body(s.item)
	visible := all
	if s.output() {
		visible = liveHead.head(all)
	}
	if news, ok := strings.CutPrefix(visible, s.shown); ok && news != "" {
		t.resume(s.thread, s.item, s.shown != "")
		v := voiceOf(s.item)
		t.content(v.margin, v.text, news)
		s.shown = visible
	}
	if len(visible) < len(all) && !s.paused && t.floor == s.item {
		s.paused = true
		t.line(dim, "┆ the end follows when the command is done")
	}
}

// resume makes item's block the one that the page ends in.
func (t *Text) resume(th *thread, item *transcript.Item, begun bool) {
	switch v := voiceOf(item); {
	case t.floor == item:
	case item.Envelope.Kind == envelope.ToolCall:
		t.heading(th, dim, "↳ "+abridged(describe(item).title))
	default:
		t.heading(th, v.style, v.name+when(begun, ", continued"))
	}
	t.floor = item
}

// endStream forgets item's stream, and returns what the reader has seen of it.
func (t *Text) endStream(item *transcript.Item) (shown string) {
	if s := t.streams[item]; s != nil {
		shown = s.shown
		s.shown = ""
		delete(t.streams, item)
	}
	return shown
}

// remainder returns what final adds to shown, and whether it goes on from it at all.
func remainder(final, shown string) (rest string, ok bool) {
	if rest, ok = strings.CutPrefix(final, shown); ok {
		return rest, true
	}
	return "", strings.TrimSpace(final) == strings.TrimSpace(shown)
}

// withdraw marks what streamed of an item that is not in the transcript, unless
// the item that it was more of follows.
func (t *Text) withdraw(th *thread, item *transcript.Item, follows bool) {
	if t.endStream(item) != "" && !follows {
		t.resume(th, item, true)
		t.line(yellow, "└ withdrawn: this streamed, but is not in the transcript")
		t.floor = nil
	}
}
