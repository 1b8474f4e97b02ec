package capture

import (
	"slices"
	"strings"

	"github.com/steno/steno/internal/jsontext/lenient"
)

// initialized is the only notification that a client sends.
const initialized = "initialized"

var (
	// Requests that only a client makes. One of them shows that a file holds both sides.
	clientRequests = []string{
		"initialize", "thread/start", "thread/resume", "thread/fork", "thread/rollback", "thread/revert",
		"thread/compact/start", "turn/start", "turn/steer", "turn/interrupt", "review/start",
	}
	// How the methods begin that only a server asks.
	serverRequests = []string{
		"item/", "mcpServer/elicitation/", "account/chatgptAuthTokens/", "attestation/", "currentTime/",
		"applyPatchApproval", "execCommandApproval",
	}
	// Members of a result that mark it as a server's response, or as a client's answer.
	responseMembers = []string{"userAgent", "thread", "turn"}
	answerMembers   = []string{"decision", "answers", "action", "contentItems", "permissions", "accessToken"}
)

// maxUnanswered bounds the requests of one side that are remembered. A file of
// one direction answers none of them.
const maxUnanswered = 4096

// sides tells who wrote each message of a file that does not say.
type sides struct {
	client, server bool // who has been heard
	// The line of each unanswered request of the client and of the server, by id.
	called, asked map[string]int
}

// sent reports whether the client wrote m. The result is that of a response, and
// "" for an error.
func (s *sides) sent(m *Message, method, result string) bool {
	switch m.Kind {
	case Request:
		asks := slices.ContainsFunc(serverRequests, func(prefix string) bool { return strings.HasPrefix(method, prefix) })
		return !asks && (s.client || slices.Contains(clientRequests, method))
	case Response:
		called := s.called[m.id]
		asked := s.asked[m.id]
		switch {
		case s.client && !s.server:
			// The file may be the client's alone, where no request is ever answered.
			return hasAny(result, answerMembers) || !hasAny(result, responseMembers) && (called == 0 || len(s.called) > 1)
		case called == 0 && s.client:
			return asked > 0 || hasAny(result, answerMembers)
		case result == "" && s.client:
			return asked > called // both sides wait on this id, and a refusal comes at once
		default:
			return asked > 0 && hasAny(result, answerMembers)
		}
	default:
		return method == initialized
	}
}

func hasAny(result string, members []string) bool {
	return slices.ContainsFunc(members, func(name string) bool { return lenient.Raw(result).Get(name) != "" })
}

// note takes account of m, whose direction is known.
func (s *sides) note(m *Message) {
	s.client = s.client || m.Sent && m.Kind != Response
	s.server = s.server || !m.Sent
	own := s.asked
	other := s.called
	if m.Sent {
		own, other = other, own
	}
	switch m.Kind {
	case Response:
		delete(other, m.id)
	case Request:
		if len(own) == maxUnanswered {
			clear(own)
		}
		own[m.id] = m.Line
	}
}
