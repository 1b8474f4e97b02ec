package mapper

import (
	"cmp"
	"container/list"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"time"

	"github.com/steno/steno/envelope"
	"github.com/steno/steno/ephemeral"
	"github.com/steno/steno/internal/jsontext"
	"github.com/steno/steno/internal/jsontext/lenient"
)

// ErrBadLine is wrapped by the error for input that is no JSON-RPC message. The
// Mapper has skipped it, and can go on.
var ErrBadLine = errors.New("not an app-server message")

// Options configures a [Mapper].
type Options struct {
	// NoEphemeral turns the ephemeral lane off. With it on, every delta gives an
	// envelope with its item's whole content so far. Making one copies nothing, but
	// writing them all out is quadratic: pass on only the latest, now and then.
	NoEphemeral bool
	// ItemBytes caps the streamed content kept per item. The default is 4 MiB.
	ItemBytes int
	// Logger gets a warning the first time that each name is counted as drift.
	Logger *slog.Logger
	// ReuseSlice spares an allocation per message: a returned slice is then valid only
	// until the Mapper's next use.
	ReuseSlice bool
	// Deduplicated says that the reader drops envelopes whose keys it has, and bills what
	// a thread spent unseen, as a Recorder does. A thread is then announced again after
	// each time that the connection lost sight of it.
	Deduplicated bool
	// OnForget, if set, says that a thread's past can be read back from a store. Few
	// closed threads are then remembered, and OnForget is told of each that is not.
	OnForget func(threadID string)
}

// A Mapper maps one connection. It is not safe for concurrent use. It keeps no
// reference to its input, and the envelopes that it returns are the caller's.
type Mapper struct {
	opts Options
	out  []envelope.Envelope

	threads map[string]*thread
	open    list.List // of *thread, least recently active first
	closed  list.List // likewise
	calls   pending[call]
	asks    pending[*ask]
	held    int // the weight of the open items

	now    time.Time // of the message in hand; zero if it has none
	latest time.Time // the last time that any message had
	drift  Drift

	accumulator ephemeral.Accumulator[*stream]
	shapes      shapes
	line        string // the message in hand, if its shape may be learnt

	// Scratch space, so that a delta allocates nothing.
	message message
	delta   delta
	text    []byte
}

// New returns a Mapper. Nil options mean the defaults.
func New(opts *Options) *Mapper {
	m := &Mapper{threads: map[string]*thread{}}
	if opts != nil {
		m.opts = *opts
	}
	m.accumulator.Limit = m.opts.ItemBytes
	m.opts.Logger = cmp.Or(m.opts.Logger, slog.New(slog.DiscardHandler))
	return m
}

// take returns the envelopes made since the last call.
func (m *Mapper) take() []envelope.Envelope {
	m.shed()
	out := m.out
	m.out = m.out[:0]
	switch {
	case len(out) == 0:
		return nil
	case m.opts.ReuseSlice:
		return out
	}
	return slices.Clone(out)
}

// Now returns the time of the latest message that had one.
func (m *Mapper) Now() time.Time { return m.latest }

type message struct {
	ID          lenient.Raw `json:"id"`
	Method      lenient.Raw `json:"method"`
	Params      lenient.Raw `json:"params"`
	Result      lenient.Raw `json:"result"`
	EmittedAtMs int64       `json:"emittedAtMs"`
}

// Received maps one line from the server: a notification, a request or a
// response. With an error, the envelopes still count: a broken message leaves a
// gap note in each thread that has a turn open.
func (m *Mapper) Received(line []byte) ([]envelope.Envelope, error) {
	err := m.received(line)
	return m.take(), err
}

func (m *Mapper) received(line []byte) error {
	text := trim(jsontext.String(line))
	if text == "" || m.shortcut(text) {
		return nil
	}
	msg, whole, err := m.parse(text)
	if err != nil {
		return err
	}
	if whole {
		m.line = text
		defer func() { m.line = "" }()
	}
	m.date(msg.EmittedAtMs)
	switch {
	case msg.Method == "":
		m.now = m.latest
		m.response(msg.ID, msg.Result)
	case msg.ID != "":
		m.now = m.latest
		m.serverRequest(msg.ID, msg.Method.Name(), msg.Params)
	default:
		m.notification(msg.Method.Name(), msg.Params)
	}
	return nil
}

// Sent takes one line from the client, before the server's reply to it. What it
// means comes out with that reply.
func (m *Mapper) Sent(line []byte) error {
	text := trim(jsontext.String(line))
	if text == "" {
		return nil
	}
	if err := validate(text); err != nil {
		return err
	}
	var msg message
	lenient.Decode(lenient.Raw(text), &msg)
	switch {
	case msg.ID == "":
	case msg.Method == "":
		m.answer(msg.ID, msg.Result)
	default:
		m.request(msg.ID, msg.Method.Name(), msg.Params)
	}
	return nil
}

// Notified is [Mapper.Received] for a client that has already taken a
// notification or a server request apart. The frame's time is not in params, so
// fewer envelopes have one, and a request has no id to find its outcome by.
func (m *Mapper) Notified(method string, params []byte) ([]envelope.Envelope, error) {
	return m.NotifiedAt(method, params, time.Time{})
}

// NotifiedAt is [Mapper.Notified] for a message that is known to have come at a time.
func (m *Mapper) NotifiedAt(method string, params []byte, at time.Time) ([]envelope.Envelope, error) {
	err := m.notified(method, params, at)
	return m.take(), err
}

func (m *Mapper) notified(method string, params []byte, at time.Time) error {
	raw, err := object(params)
	if err != nil {
		m.missed()
		return err
	}
	m.date(at.UnixMilli())
	if _, ok := serverRequests[method]; ok {
		m.serverRequest("", method, raw)
	} else {
		m.notification(method, raw)
	}
	return nil
}

// Called maps a request of the client's together with its successful result,
// in place of [Mapper.Sent] and [Mapper.Received].
func (m *Mapper) Called(method string, params, result []byte) ([]envelope.Envelope, error) {
	err := m.called(method, params, result)
	return m.take(), err
}

func (m *Mapper) called(method string, params, result []byte) error {
	if method == initialize {
		m.reconnected()
	}
	rule, ok := clientRequests[method]
	if !ok {
		return nil
	}
	rawParams, paramsErr := object(params)
	rawResult, resultErr := object(result)
	m.now = m.latest
	rule.handle(m, method, rawParams, rawResult)
	return errors.Join(paramsErr, resultErr)
}

// parse reads a line's frame, and reports whether all of it had the right types.
// A line that may have been a message leaves a gap.
func (m *Mapper) parse(text string) (msg *message, whole bool, err error) {
	msg = &m.message
	*msg, whole = cutFrame(text)
	if whole {
		return msg, true, nil
	}
	if err := validate(text); err != nil {
		if text[0] == '{' || text[len(text)-1] == '}' || strings.Contains(text, `{"`) {
			m.missed()
		}
		return nil, false, err
	}
	whole = m.decode("message", lenient.Raw(text), msg)
	switch {
	case msg.Method != "" && !msg.Method.IsString():
		m.missed()
		return nil, false, fmt.Errorf("%w: its method is not a string", ErrBadLine)
	case msg.Method == "" && msg.ID == "":
		return nil, false, fmt.Errorf("%w: it has neither a method nor an id", ErrBadLine)
	}
	return msg, whole, nil
}

func validate(text string) error {
	if text[0] != '{' {
		return fmt.Errorf("%w: not a JSON object", ErrBadLine)
	}
	if err := jsontext.Check(text, jsontext.MaxDepth); err != nil {
		return fmt.Errorf("%w: %w", ErrBadLine, err)
	}
	return nil
}

// object validates params or a result that came without a frame.
func object(data []byte) (lenient.Raw, error) {
	text := trim(jsontext.String(data))
	if text == "" || text == "null" {
		return "", nil
	}
	if err := validate(text); err != nil {
		return "", err
	}
	return lenient.Raw(text), nil
}

func trim(text string) string {
	if text != "" && text[0] == '{' && text[len(text)-1] == '}' {
		return text
	}
	return strings.Trim(text, " \t\r\n")
}

func (m *Mapper) notification(method string, params lenient.Raw) {
	rule, known := notifications[method]
	switch {
	case !known:
		m.count(&m.drift.Methods, "method", method)
	case rule.handle != nil:
		rule.handle(m, method, params)
	}
}

// date begins a new message, whose time is ms unless that is absent or absurd.
func (m *Mapper) date(ms int64) {
	m.now = time.Time{}
	m.refine(ms)
}

// refine makes ms the time of the message in hand, unless it is absent or absurd.
func (m *Mapper) refine(ms int64) {
	const year10000 = 253402300800000
	if ms > 0 && ms < year10000 {
		m.now = time.UnixMilli(ms).UTC()
		m.latest = m.now
	}
}

// emit starts a canonical envelope of th, which it announces first if nothing
// has. The result is valid until the next emit.
func (m *Mapper) emit(th *thread, turnID string, kind envelope.Kind, key string) *envelope.Envelope {
	if !th.announced {
		m.announce(th, envelope.Detail{})
	}
	m.out = append(m.out, envelope.Envelope{Kind: kind, ThreadID: th.id, TurnID: turnID, Key: key, Time: m.now})
	return &m.out[len(m.out)-1]
}

// End says that the server's output has ended. It closes open items as partial
// and open turns as lost. The Mapper can then take a new connection.
func (m *Mapper) End() []envelope.Envelope {
	m.now = m.latest
	for _, a := range m.asks.drain() {
		if a.answer != "" {
			m.resolve(a)
		}
	}
	m.calls.drain()
	for m.open.Len() > 0 {
		m.closeThread(m.open.Front().Value.(*thread))
	}
	return m.take()
}

// Missed says that a message was lost, which may have belonged to any open turn.
func (m *Mapper) Missed() []envelope.Envelope {
	m.missed()
	return m.take()
}

func (m *Mapper) missed() {
	m.now = m.latest
	for element := m.open.Front(); element != nil; element = element.Next() {
		if th := element.Value.(*thread); th.running != nil {
			m.note(th, th.running, envelope.NoteGap, "A message from Codex could not be read, and may belong to this turn.")
		}
	}
}
