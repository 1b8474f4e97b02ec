package feed

import (
	"encoding/json"
	"strconv"

	"github.com/coder/websocket"

	"github.com/steno/steno/internal/jsontext"
	"github.com/steno/steno/store"
)

const (
	threadsRoute = "api/v1/threads"
	usageRoute   = "api/v1/usage"
	searchRoute  = "api/v1/search"
	socketRoute  = "api/v1/ws"

	version        = 1
	protocol       = "steno.v1"
	bearerProtocol = "steno.bearer."
)

// The ways that the server closes a socket.
var (
	slowConsumer = websocket.CloseError{Code: 4008, Reason: "slow consumer: resume from your cursor"}
	goingAway    = websocket.CloseError{Code: websocket.StatusGoingAway, Reason: "the feed is closing"}
	accessEnded  = websocket.CloseError{Code: websocket.StatusPolicyViolation, Reason: "access has ended"}
	storeLost    = websocket.CloseError{Code: websocket.StatusTryAgainLater, Reason: "the store cannot be read"}
)

type thread struct {
	store.Thread
	// Name is what its parent calls a sub-agent that has no title or prompt.
	Name       string `json:"name,omitempty"`
	InFlight   bool   `json:"in_flight"`
	Unrecorded bool   `json:"unrecorded,omitempty"`
}

type threadPage struct {
	Threads []thread `json:"threads"`
	Next    *string  `json:"next"`
	HasMore bool     `json:"has_more"`
	// Damaged is whether threads are missing because they cannot be read.
	Damaged bool `json:"damaged,omitempty"`
}

type searchPage struct {
	Hits []store.Hit `json:"hits"`
	// Threads are those that the hits are in.
	Threads []thread `json:"threads"`
	// Damaged is whether some of the store could not be searched.
	Damaged bool `json:"damaged,omitempty"`
}

type historyPage[E any] struct {
	Envelopes []E   `json:"envelopes"`
	Next      int64 `json:"next"`
	HasMore   bool  `json:"has_more"`
	InFlight  bool  `json:"in_flight"`
}

// A request is what a client says on a socket. Other members are skipped.
type request struct {
	Type   string `json:"type"`
	Thread string `json:"thread"`
	From   int64  `json:"from"`
	List   bool   `json:"list,omitzero"`
	// Viewer asks for a [closingMessage]. It is no part of the API.
	Viewer bool `json:"viewer,omitzero"`
}

// A message is what the server says on a socket, but for envelopes.
type message struct {
	Type    string   `json:"type"`
	Version int      `json:"version,omitzero"`
	Limits  limits   `json:"limits,omitzero"`
	Thread  string   `json:"thread,omitzero"`
	From    *int64   `json:"from,omitzero"`
	List    bool     `json:"list,omitzero"`
	Threads []thread `json:"threads,omitzero"`
	Deleted []string `json:"deleted,omitzero"`
	Error   *Error   `json:"error,omitzero"`
}

type limits struct {
	Subscriptions  int   `json:"subscriptions"`
	MessageBytes   int   `json:"message_bytes"`
	QueueBytes     int   `json:"queue_bytes"`
	PingIntervalMS int64 `json:"ping_interval_ms"`
}

func (m message) encode() []byte {
	data, err := json.Marshal(m)
	if err != nil { // a store has handed over a time that JSON cannot hold
		return message{Type: "error", Error: refuse(codeDamaged, "%v", err)}.encode()
	}
	return data
}

func liveMessage(threadID string, lines []json.RawMessage, next int64) []byte {
	return envelopesMessage(`{"type":"live"`, threadID, lines, next)
}

func recoveryMessage(threadID string, lines []json.RawMessage, next int64, done bool) []byte {
	return envelopesMessage(`{"type":"recovery","done":`+strconv.FormatBool(done), threadID, lines, next)
}

// envelopesMessage joins lines as they are, where json.Marshal would parse each again.
func envelopesMessage(head, threadID string, lines []json.RawMessage, next int64) []byte {
	size := len(head) + len(threadID) + 64
	for _, line := range lines {
		size += len(line) + 1
	}
	b := append(make([]byte, 0, size), head...)
	b = jsontext.AppendQuote(append(b, `,"thread":`...), threadID)
	b = strconv.AppendInt(append(b, `,"next":`...), next, 10)
	b = append(b, `,"envelopes":[`...)
	for i, line := range lines {
		if i > 0 {
			b = append(b, ',')
		}
		b = append(b, line...)
	}
	return append(b, "]}"...)
}
