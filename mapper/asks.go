package mapper

import (
	"cmp"

	"github.com/steno/steno/envelope"
	"github.com/steno/steno/internal/codex/fact"
	"github.com/steno/steno/internal/jsontext/lenient"
)

// An ask is a request from the server that waits for a person: an approval, or input.
type ask struct {
	fact.InTurn
	itemID, text string
	input        bool
	secret       bool
	// answer is what the client sent back, if the mapper was shown it.
	answer lenient.Raw
}

func (m *Mapper) serverRequest(id lenient.Raw, method string, params lenient.Raw) {
	rule, known := serverRequests[method]
	if !known {
		m.count(&m.drift.Methods, "method", method)
	}
	if rule.ask == nil {
		return
	}
	a := rule.ask(m, method, params)
	if open, ok := m.asks.get(id); ok && open.InTurn == a.InTurn && open.text == a.text {
		return // a resume repeats the requests that are still open
	}
	if m.noteAsked(a) != nil && id != "" {
		m.asks.put(id, a)
	}
}

func (m *Mapper) noteAsked(a *ask) *envelope.Envelope {
	if a.input {
		return m.askNote(a, envelope.NoteInputRequested)
	}
	return m.askNote(a, envelope.NoteApprovalRequested)
}

// askNote emits a note whose key depends on the request alone, since not every
// recorder of a thread sees the answer.
func (m *Mapper) askNote(a *ask, code envelope.Note) *envelope.Envelope {
	th := m.thread(a.ThreadID)
	if th == nil {
		return nil
	}
	t := cmp.Or(th.turns[a.TurnID], th.running)
	if t != nil {
		t.responded = true
	}
	e := m.note(th, t, code, a.text)
	e.ToolCallID = a.itemID
	return e
}

func (m *Mapper) answer(id, result lenient.Raw) {
	if a, ok := m.asks.get(id); ok {
		a.answer = lenient.Raw(cmp.Or(result, `{"decision":"error"}`).JSON())
	}
}

type requestResolved struct {
	RequestID lenient.Raw `json:"requestId"`
}

func (m *Mapper) requestResolved(p *requestResolved) {
	if a, ok := m.asks.take(p.RequestID); ok {
		m.resolve(a)
	}
}

// An askAnswer is the client's result. One with neither member is recorded whole.
type askAnswer struct {
	Decision lenient.Raw `json:"decision" only:"item/commandExecution/requestApproval,item/fileChange/requestApproval"`
	Action   lenient.Raw `json:"action" only:"mcpServer/elicitation/request"`
}

func (m *Mapper) resolve(a *ask) {
	code := envelope.NoteApprovalResolved
	if a.input {
		code = envelope.NoteInputResolved
	}
	var answer askAnswer
	lenient.Decode(a.answer, &answer)
	decision := cmp.Or(answer.Decision, answer.Action, a.answer).Text()

	e := m.askNote(a, code)
	switch {
	case decision == "":
		e.Text = "The request was closed; this recording has no answer to it."
	case a.secret:
		e.Text = "The request was answered with a secret, which is not recorded."
	default:
		e.Text = "The request was answered: " + decision
		e.SetDetail(envelope.Detail{Decision: decision})
	}
}

type itemApproval struct {
	fact.InTurn
	ItemID string `json:"itemId"`
	Reason string `json:"reason"`
}

func (p *itemApproval) asking(what string) *ask {
	return &ask{InTurn: p.InTurn, itemID: p.ItemID, text: joinLines([]string{"Approval was requested to " + what, p.Reason})}
}

func patchApproval(p *itemApproval) *ask { return p.asking("change files.") }

type commandApprovalParams struct {
	itemApproval
	Command string `json:"command"`
}

func commandApproval(p *commandApprovalParams) *ask { return p.asking("run: " + p.Command) }

type permissionsApprovalParams struct {
	itemApproval
	Permissions lenient.Raw `json:"permissions"`
}

func permissionsApproval(p *permissionsApprovalParams) *ask {
	return p.asking("gain permissions: " + p.Permissions.JSON())
}

type elicitationParams struct {
	fact.InTurn
	Server  string `json:"serverName"`
	Message string `json:"message"`
}

func elicitation(p *elicitationParams) *ask {
	return &ask{InTurn: p.InTurn, text: "The MCP server " + p.Server + " asked: " + p.Message}
}

func userInput(p *fact.UserAsked) *ask {
	a := &ask{InTurn: p.InTurn, input: true}
	lines := []string{"The model asked the user:"}
	for _, q := range p.Questions {
		lines = append(lines, q.Question)
		a.secret = a.secret || q.IsSecret
		for _, option := range q.Options {
			lines = append(lines, "- "+option.Label)
		}
	}
	a.text = joinLines(lines)
	return a
}

func (m *Mapper) userAnswered(f *fact.UserAnswered) {
	a := userInput(&f.UserAsked)
	a.answer = f.Answer
	m.resolve(a)
}

type autoReview struct {
	fact.InTurn
	ItemID string `json:"targetItemId"`
	Review struct {
		Status    string `json:"status"`
		Rationale string `json:"rationale"`
	} `json:"review"`
}

func (m *Mapper) autoReviewStarted(p *autoReview) {
	th, t := m.locate(p.InTurn)
	if th == nil {
		return
	}
	m.note(th, t, envelope.NoteApprovalRequested, "Approval was requested from the automatic reviewer.").ToolCallID = p.ItemID
	m.noteUnreported(th, t, reasonApproval)
}

func (m *Mapper) approvalReviewed(f *fact.ApprovalReviewed) {
	th := m.thread(f.ThreadID)
	m.noteUnreported(th, th.running, reasonApproval)
}

func (m *Mapper) autoReviewCompleted(p *autoReview) {
	th, t := m.locate(p.InTurn)
	if th == nil {
		return
	}
	e := m.note(th, t, envelope.NoteApprovalResolved,
		joinLines([]string{"The automatic reviewer answered: " + p.Review.Status, p.Review.Rationale}))
	e.ToolCallID = p.ItemID
	e.SetDetail(envelope.Detail{Decision: p.Review.Status})
}
