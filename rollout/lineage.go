package rollout

import (
	"cmp"
	"strconv"
	"strings"
	"time"

	"github.com/steno/steno/envelope"
	"github.com/steno/steno/internal/codex"
	"github.com/steno/steno/internal/jsontext/lenient"
	"github.com/steno/steno/internal/keys"
)

// An origin says whose the rows in hand are. A fork's file may begin with a copy
// of its parent's, dated anew and with no mark at its end.
type origin int

const (
	own      origin = iota
	preamble        // a fork's, before any turn
	copied          // of a turn that is older than the thread
	unsure          // of a turn that cannot be dated: kept, and not billed
)

// Codex writes a copy in one go. These pauses before a prompt show that it is over.
const (
	userPause = time.Second
	// programPause counts only where a program may have forked, and nothing else can tell.
	programPause = 20 * time.Millisecond
)

type lineage struct {
	origin     origin
	forkedFrom string // as the header has it
	ownFrom    *int64

	inTurnWithID bool
	// copyHasNoIDs is whether the last copied turn is from before turns had ids.
	copyHasNoIDs bool
	copiedAt     time.Time // of the last row that cannot have been part of a prompt
	// parentPrompts counts the parent's prompts that the copy has yet to show. It is nil if
	// the parent's file was not found.
	parentPrompts map[string]int
	parentSought  bool

	// unattributed is whether there were bills that may be the thread's own.
	unattributed, notedUnattributed bool
}

func lineageOf(h *header, at time.Time) lineage {
	l := lineage{forkedFrom: h.ForkedFrom, ownFrom: h.OwnFrom, copiedAt: at}
	if h.OwnFrom != nil || h.ForkedFrom != "" && h.Base == nil {
		l.origin = preamble
	}
	return l
}

// owns reports whether a later session_meta is the thread's own or an ancestor's.
func (th *thread) owns(h *header) bool {
	return h.ID == th.id || h.ID == "" || th.beginsCopy(h) ||
		th.origin != own && (h.ID == th.opening.Parent || order(h.ID, th.id) <= 0)
}

// beginsCopy reports whether h is all that shows the thread to be a fork, as in 2025:
// an older thread's header, ahead of any turn.
func (th *thread) beginsCopy(h *header) bool {
	older := order(h.ID, th.id) < 0 || h.Timestamp != "" && parseTime(h.Timestamp).Before(th.created)
	return older && h.ID != th.id && th.untouched()
}

func (th *thread) untouched() bool { return th.origin == own && !th.announced && len(th.standing) == 0 }

// noticeMigratedCopy finds such a fork after the migration, which drops the older header.
// The migration numbers a turn by its row in the old file, which the first turn's ordinal
// then falls short of. The parent's id is lost.
func (th *thread) noticeMigratedCopy(turnID string, ordinal int64) {
	oldRow, _ := strconv.ParseInt(strings.TrimPrefix(turnID, "rollout-"), 10, 64) // it is numbered
	if th.untouched() && ordinal >= 0 && oldRow > ordinal && th.now.Sub(th.copiedAt) < userPause {
		th.beginCopy("")
	}
}

func (th *thread) beginCopy(parent string) {
	th.opening.Parent = parent
	th.opening.Fork = parent != ""
	th.origin = preamble
	th.Total = nil
	th.unclaimedPrompt = nil
}

// A copiedRow has what a thread needs of the rows that may be its parent's.
type copiedRow struct {
	TurnID    string      `json:"turn_id"`
	ThreadID  string      `json:"thread_id"`
	StartedAt int64       `json:"started_at"`
	Model     string      `json:"model"`
	Message   lenient.Raw `json:"message"`
	Item      lenient.Raw `json:"item"`
	Info      usageInfo   `json:"info"`
	appliedSettings
}

// prompt returns the text of a row of kind k that is a prompt.
func (p *copiedRow) prompt(k kind) (text string, ok bool) {
	if k == itemCompleted && p.Item.Get("type").Name() == "UserMessage" {
		return strings.Join(texts(p.Item.Get("content")), "\n"), true
	}
	if k == promptEvent {
		return p.Message.Text(), true
	}
	return "", false
}

// inherits reports whether r is to be passed over as the parent's.
func (th *thread) inherits(r *row) bool {
	if th.origin == own {
		return false
	}
	var p copiedRow
	if r.kind.group != responses && !r.decode(&p) {
		return true
	}
	r.mistyped = nil // the struct is not the row's own
	th.origin = th.originOf(r, &p)
	if th.origin == own {
		return false
	}
	if r.kind != promptRow && (r.kind == itemCompleted || !codex.IsNumberedTurn(p.TurnID)) {
		th.copiedAt = th.now
	}
	if codex.IsNumberedItem(p.Item.Get("id").Name()) {
		th.noticeMigration()
	}
	// A sub-agent has its parent's tier. A fork has the configured one, which a row ahead of its first turn may give.
	if r.kind == settingsApplied && (!th.opening.Fork || p.ThreadID == th.id) {
		th.Tier = p.tier()
	}
	th.Model = cmp.Or(p.Model, th.Model)
	if p.Info.Total == nil && r.kind != usageRecord {
		return th.origin != unsure
	}
	if p.Info.Total != nil {
		th.setTotal(p.Info.Total.tokens())
	}
	th.unattributed = th.unattributed || th.origin == preamble
	if th.origin == unsure {
		th.noteUnattributed()
	}
	return true
}

func (th *thread) originOf(r *row, p *copiedRow) origin {
	hasID := p.TurnID != "" && !codex.IsNumberedTurn(p.TurnID)
	switch r.kind.name {
	case "task_started", "turn_started":
		if hasID && !th.pastCopy(r) {
			th.inTurnWithID = true
			th.copyHasNoIDs = false
			return th.originOfTurn(p)
		}
	case "task_complete", "turn_complete", "turn_aborted":
		th.inTurnWithID = false
	}
	switch age := order(p.TurnID, th.id); {
	case th.pastCopy(r), age > 0:
		return own
	case age < 0:
		return copied
	case hasID || th.inTurnWithID:
		return th.origin
	}
	if text, ok := p.prompt(r.kind); ok {
		th.copyHasNoIDs = true
		return th.originOfPrompt(text)
	}
	if th.copyHasNoIDs && th.pause() >= userPause {
		return own
	}
	return th.origin
}

func (th *thread) pastCopy(r *row) bool { return th.ownFrom != nil && r.ordinal >= *th.ownFrom }

// originOfTurn dates a turn against its thread: by their ids, else by the second.
func (th *thread) originOfTurn(turn *copiedRow) origin {
	age := order(turn.TurnID, th.id)
	if age == 0 && turn.StartedAt > 0 && !th.created.IsZero() {
		age = cmp.Compare(turn.StartedAt, th.created.Unix())
	}
	switch {
	case age > 0, age == 0 && th.ownFrom != nil && th.forkedFrom == "":
		return own
	case age < 0, th.ownFrom != nil:
		return copied
	}
	return unsure
}

// originOfPrompt places a turn without an id: by the pause before it, and by whether the
// parent had such a prompt when it was forked.
func (th *thread) originOfPrompt(text string) origin {
	if th.pause() >= userPause || th.ownFrom != nil && th.forkedFrom == "" {
		return own
	}
	if !th.parentSought {
		th.parentSought = true
		th.parentPrompts = promptsBefore(th.reader.related.firstFileOf(th.opening.Parent), th.created)
	}
	switch {
	case th.parentPrompts[text] > 0:
		th.parentPrompts[text]--
	case th.parentPrompts != nil, th.forkedFrom != "" && th.pause() >= programPause:
		return own
	}
	return copied
}

// pause returns the time since the last row of the copy. It is 0 for a row that has kept
// its time from before the fork.
func (th *thread) pause() time.Duration {
	if th.now.Before(th.created) {
		return 0
	}
	return th.now.Sub(th.copiedAt)
}

// promptsBefore counts the prompts of the file at path up to a time. It is nil without a file.
func promptsBefore(path string, end time.Time) map[string]int {
	if path == "" {
		return nil
	}
	prompts := map[string]int{}
	skim(path, func(r *row) error {
		if r.at.After(end) {
			return errStopped
		}
		var p copiedRow
		if (r.kind == promptEvent || r.kind == itemCompleted) && r.decode(&p) {
			if text, ok := p.prompt(r.kind); ok {
				prompts[text]++
			}
		}
		return nil
	})
	return prompts
}

func (th *thread) noteUnattributed() {
	if th.notedUnattributed {
		return
	}
	th.notedUnattributed = true
	th.announce()
	th.openTurn()
	const text = "This fork's own usage cannot be told from what it inherited, so none of it is billed."
	e := envelope.Envelope{
		Kind: envelope.SystemNote, ThreadID: th.id, Time: th.now,
		Note: envelope.NoteUsageUnreported, Text: text, Key: keys.Event("", string(envelope.NoteUsageUnreported), text),
	}
	e.SetDetail(envelope.Detail{Reason: "inherited"})
	th.reader.emit(e)
}
