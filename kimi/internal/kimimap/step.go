package kimimap

import (
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"

	"github.com/steno/steno/envelope"
)

// A step is one response of the model, and the calls that it asked for. Its
// thinking is one item and its text another, however Kimi cuts them into frames.
type step struct {
	*turn
	id, name, state, model string
	usage                  *spend
	parts                  []*part
	bytes                  int
	// whole is whether the step is known from its start, unless it is late: Kimi
	// makes up a start for the step in which its stream begins.
	whole, late         bool
	cut, spoken, billed bool
}

// A part is a frame, and what has become of it.
type part struct {
	frame
	text             strings.Builder
	units            int // the length of text in UTF-16
	called, answered bool
	asked            []*interaction
}

var speeches = [...]struct {
	frame string
	kind  envelope.Kind
}{{"thinking", envelope.AssistantThinking}, {"text", envelope.AssistantText}}

func (s *step) ended() bool { return s.state == stateCompleted || s.state == "interrupted" }

func (s *step) update(w *wireStep) {
	s.state = w.State
	s.whole = s.whole || w.State == stateRunning && !w.StartedAt.IsZero()
	if s.blind && !w.StartedAt.IsZero() {
		s.blind = false
		s.late = true
	}
	if w.Usage != nil {
		s.usage = w.Usage
	}
	if !s.agent.recovered {
		s.model = s.agent.model
	}
	if r := w.Retry; r != nil {
		s.agent.note(s.turn.name, envelope.NoteError, s.name+"."+strconv.Itoa(r.FailedAttempt), r.ErrorMessage).
			SetDetail(envelope.Detail{WillRetry: true})
	}
}

func (s *step) find(frameID string) *part {
	if i := slices.IndexFunc(s.parts, func(p *part) bool { return p.FrameID == frameID }); i >= 0 {
		return s.parts[i]
	}
	return nil
}

func (s *step) upsert(f *frame, asked ...*interaction) {
	p := s.find(f.FrameID)
	known := p != nil
	if !known && len(s.parts) >= maxFrames {
		s.agent.note(s.turn.name, envelope.NoteGap, s.name, "A response has too many parts; the later ones are not recorded.")
		return
	}
	if !known {
		p = &part{}
		s.parts = append(s.parts, p)
	}
	progressed := f.Progress != p.Progress
	if p.called {
		f.ToolCallID = p.ToolCallID // so that its result pairs with it
	}
	p.frame = *f
	p.Text = ""
	p.asked = asked
	switch {
	case f.Kind == kindTool:
		s.tool(p, progressed)
	case f.Role == "user":
		if !known {
			s.steer(f)
		}
	case f.Text != p.text.String():
		s.bytes = s.bytes - p.text.Len()
		p.units = 0
		p.text.Reset()
		s.write(p, f.Text)
		s.preview(p)
	}
}

// extend takes an append, whose offset counts UTF-16 units.
func (s *step) extend(frameID string, offset int, text string) {
	p := s.find(frameID)
	if p == nil || offset < 0 || offset > p.units {
		s.agent.stale = len(s.parts) < maxFrames
		return
	}
	if known := p.units - offset; known > 0 {
		units := utf16.Encode([]rune(text))
		text = string(utf16.Decode(units[min(known, len(units)):]))
	}
	s.write(p, text)
	s.preview(p)
}

func (s *step) write(p *part, text string) {
	for _, r := range text {
		p.units += utf16.RuneLen(r)
	}
	if room := maxStepBytes - s.bytes; len(text) > room {
		text = strings.ToValidUTF8(text[:room], "")
		s.cut = true
	}
	s.bytes += len(text)
	p.text.WriteString(text)
}

// speech returns all the thinking, or all the text.
func (s *step) speech(kind string) string {
	var texts []string
	for _, p := range s.parts {
		if p.Kind == kind && p.Role != "user" {
			texts = append(texts, p.text.String())
		}
	}
	return strings.Join(texts, "")
}

func (s *step) preview(p *part) {
	for _, sp := range speeches {
		if sp.frame == p.Kind && !s.spoken && !s.agent.recovered {
			e := s.agent.item(s.turn.name, s.name+"."+sp.frame, sp.kind)
			e.Key = ""
			e.Ephemeral = true
			e.Text = s.speech(sp.frame)
		}
	}
}

// speak records the thinking and the text. They are partial if the model did not
// finish, or if their start may be missing: history supersedes them then.
func (s *step) speak(finished bool) {
	if s.spoken {
		return
	}
	doubtful := !s.whole || s.late
	s.spoken = true
	s.joined = s.joined || doubtful
	for _, sp := range speeches {
		text := s.speech(sp.frame)
		overwritten := slices.ContainsFunc(s.parts, func(p *part) bool { return p.Kind == sp.frame && p.State == stateOverwritten })
		if text != "" || overwritten {
			e := s.agent.item(s.turn.name, s.name+"."+sp.frame, sp.kind)
			e.Text = text
			e.Partial = !finished || doubtful || overwritten
			e.Truncated = s.cut || overwritten
			e.Keep(envelope.MemberText)
		}
	}
}

// close records what the step has come to. The last time, nothing more can come.
func (s *step) close(last bool) {
	s.speak(s.state == stateCompleted)
	if last {
		s.giveUp(nil)
	}
	switch {
	case s.billed, s.inherited:
	case s.usage != nil && *s.usage != spend{}:
		s.billed = true
		e := s.agent.item(s.turn.name, s.name, envelope.TokenUsage)
		e.ItemID = ""
		e.Model = s.model
		e.SetTokens(s.usage.tokens())
	case last:
		s.unbilled = s.unbilled || s.state == stateCompleted || slices.ContainsFunc(s.parts, func(p *part) bool { return p.Role != "user" })
	}
}
