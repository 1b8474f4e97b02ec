package stenotest

import "time"

// A Text is a step that streams an answer or a piece of reasoning. Its methods
// return a changed copy.
type Text struct {
	text      string
	reasoning bool
	deltas    int
	pace      time.Duration
	after     int
	then      Step
}

// Say streams an assistant message, by default in one delta.
func Say(text string) Text { return Text{text: text, deltas: 1} }

// Think streams a reasoning summary, by default in one delta.
func Think(text string) Text { return Text{text: text, deltas: 1, reasoning: true} }

// Deltas cuts the text into n deltas of even length, each of at least one
// character. With n = 0 the text comes only with the finished item.
func (t Text) Deltas(n int) Text {
	t.deltas = n
	return t
}

// Pace waits d before each delta.
func (t Text) Pace(d time.Duration) Text {
	t.pace = d
	return t
}

// After plays step in the middle of the text: after n deltas, or after the
// last if there are fewer. It is meant for a [Hold], [Cut] or [Fail]. A text
// has room for one such step.
func (t Text) After(n int, step Step) Text {
	t.after = n
	t.then = step
	return t
}

func (t Text) play(s *stream) {
	if t.reasoning {
		t.think(s)
	} else {
		t.say(s)
	}
}

func (t Text) say(s *stream) {
	id := newID("msg")
	item := object{"type": "message", "id": id, "role": "assistant", "content": []object{}}
	s.itemAdded(item)
	t.sendDeltas(s, "response.output_text.delta", object{"item_id": id})
	item["content"] = []object{{"type": "output_text", "text": t.text}}
	s.itemDone(item)
}

func (t Text) think(s *stream) {
	id := newID("rs")
	item := object{"type": "reasoning", "id": id, "summary": []object{}}
	s.itemAdded(item)
	s.send("response.reasoning_summary_part.added", object{"item_id": id, "summary_index": 0})
	t.sendDeltas(s, "response.reasoning_summary_text.delta", object{"item_id": id, "summary_index": 0})
	s.send("response.reasoning_summary_text.done", object{"item_id": id, "summary_index": 0, "text": t.text})
	item["summary"] = []object{{"type": "summary_text", "text": t.text}}
	s.itemDone(item)
}

func (t Text) sendDeltas(s *stream, kind string, event object) {
	runes := []rune(t.text)
	n := min(max(t.deltas, 0), len(runes))
	send := func(from, to int) {
		for i := from; i < to && !s.over(); i++ {
			s.pause(t.pace)
			event["delta"] = string(runes[i*len(runes)/n : (i+1)*len(runes)/n])
			s.send(kind, event)
		}
	}
	middle := min(max(t.after, 0), n)
	send(0, middle)
	if t.then != nil && !s.over() {
		t.then.play(s)
	}
	send(middle, n)
}
