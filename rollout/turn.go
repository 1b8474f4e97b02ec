package rollout

import (
	"cmp"
	"slices"
	"time"

	"github.com/steno/steno/internal/codex"
	"github.com/steno/steno/internal/codex/fact"
	"github.com/steno/steno/internal/jsontext"
	"github.com/steno/steno/internal/jsontext/lenient"
	"github.com/steno/steno/internal/keys"
)

type turns struct {
	turn string // the running one, or ""
	// startedAt is when it started, until that has been passed on. The model is named a
	// few rows later.
	startedAt *time.Time
	failure   *fact.Error
	// madeUp is whether the file gives it neither an id nor an end, as until February 2026.
	// The turns that the migration makes of such are ignored, so that both files read alike.
	madeUp, closedByMigration bool
	lastFactAt                time.Time

	// standing has the turns that have not been taken back, oldest first.
	standing []turnStart
	// known has the turns that have begun, and counts those that are dated alike.
	known map[string]int
}

type turnStart struct {
	id      string
	ordinal int64
}

type inTurn struct {
	TurnID string `json:"turn_id"`
}

// id returns the turn's id, unless the migration made it up.
func (p inTurn) id() string {
	if codex.IsNumberedTurn(p.TurnID) {
		return ""
	}
	return p.TurnID
}

func (th *thread) turnStarted(r *row) {
	var p inTurn
	switch {
	case !r.decode(&p):
	case codex.IsNumberedTurn(p.TurnID):
		th.noticeMigration()
		th.noticeMigratedCopy(p.TurnID, r.ordinal)
	case th.reviewing && !th.reviewed && th.reviewerTurn == "":
		th.reviewerTurn = p.TurnID
	case p.TurnID == "" || p.TurnID != th.turn:
		th.proposeCheckpoint(r)
		th.begin(p.TurnID)
	}
}

// begin starts a turn. One that is still running has lost its end, unless it had none to lose.
func (th *thread) begin(id string) {
	if th.madeUp {
		th.endMadeUpTurn()
	} else if th.turn != "" {
		th.closeTurn()
	}
	if th.known == nil {
		th.known = map[string]int{}
	}
	th.madeUp = id == ""
	if th.madeUp {
		dated := codex.DatedTurn(th.now)
		id = keys.NthTurn(dated, th.known[dated])
		th.known[dated]++
	}
	th.known[id] = max(th.known[id], 1)
	th.turn = id
	th.startedAt = new(th.now)
	th.failure = nil
	th.closedByMigration = false
	th.speech = speech{}
	th.review = review{}
	th.standing = append(th.standing, turnStart{id, th.ordinal})
}

// openTurn passes on the start of the running turn, if that is still to do.
func (th *thread) openTurn() {
	if at := th.startedAt; at != nil {
		th.startedAt = nil
		th.pass(th.mapper.Apply(*at, &fact.TurnStarted{InThread: th.inThread(), Turn: fact.Turn{ID: th.turn}}))
	}
}

// turnOf returns the turn that a row with the given id, or with none, belongs to. It starts
// the turn if its start is missing.
func (th *thread) turnOf(id string) string {
	switch {
	case th.turn != "" && (id == "" || id == th.turn || id == th.reviewerTurn):
	case th.known[id] > 0:
		return id
	default:
		th.startOver() // it may be a turn from before the place
		th.begin(id)
	}
	return th.turn
}

// lastTurn is turnOf for a row that may come between turns.
func (th *thread) lastTurn() string {
	if n := len(th.standing); n > 0 {
		return th.standing[n-1].id
	}
	return th.turnOf("")
}

type contextRow struct {
	inTurn
	Model  string `json:"model"`
	Cwd    string `json:"cwd"`
	Effort string `json:"effort"`
}

func (th *thread) turnContext(p *contextRow) {
	if p.id() != "" {
		th.turnOf(p.id())
	}
	th.configured = true
	th.billsAtContext = th.bills
	th.commitCheckpoint()
	th.use(fact.Settings{Model: p.Model, Cwd: p.Cwd, Effort: p.Effort})
}

type appliedSettings struct {
	Settings struct {
		Tier string `json:"service_tier"`
	} `json:"thread_settings"`
}

func (p *appliedSettings) tier() string { return cmp.Or(p.Settings.Tier, fact.StandardTier) }

func (th *thread) settingsApplied(p *appliedSettings) {
	th.use(fact.Settings{Tier: p.tier(), Effort: th.Effort})
}

func (th *thread) settings() fact.Settings {
	return fact.Settings{Model: th.Model, Cwd: th.cwd, Effort: th.Effort, Tier: th.Tier}
}

// use changes the effort, and the other settings that are given.
func (th *thread) use(given fact.Settings) {
	next := given.Or(th.settings())
	next.Effort = given.Effort
	if next == th.settings() {
		return
	}
	th.Model = next.Model
	th.cwd = next.Cwd
	th.Effort = next.Effort
	th.Tier = next.Tier
	if th.announced {
		th.apply(th.now, &fact.SettingsChanged{InThread: th.inThread(), Settings: next})
	}
}

func (th *thread) turnError(r *row) {
	if r.validate() {
		th.failure = errorOf(r.payload)
	}
}

// errorOf respells an error as the app-server has it.
func errorOf(from lenient.Raw) *fact.Error {
	e := &fact.Error{Message: from.Get("message").Text(), Details: from.Get("additional_details").Text()}
	info := from.Get("codex_error_info")
	e.Info = lenient.Quote(camel(info.Name()))
	for code, cause := range info.Members() {
		status := jsontext.Object{}.Value("httpStatusCode", string(cause.Get("http_status_code")))
		e.Info = lenient.Raw(jsontext.Object{}.Value(camel(code), status.String()).String())
	}
	return e
}

type turnEnd struct {
	inTurn
	CompletedAt int64       `json:"completed_at"`
	DurationMs  *int64      `json:"duration_ms"`
	Error       lenient.Raw `json:"error"`
}

func (th *thread) turnComplete(p *turnEnd) {
	// The migration ends a review's turn where the reviewer's begins. The true end follows.
	endsEarly := th.reviewing && !th.reviewed && p.CompletedAt > 0 && p.DurationMs == nil
	if codex.IsNumberedTurn(p.TurnID) || endsEarly {
		th.closedByMigration = true
		return
	}
	if p.Error != "" {
		th.failure = errorOf(p.Error)
	}
	th.flushMessages()
	th.endTurn(th.now, fact.Turn{ID: p.TurnID, Status: outcome(th.failure == nil), Error: th.failure, DurationMs: p.DurationMs})
}

func (th *thread) turnAborted(p *turnEnd) {
	th.unclaimedPrompt = nil // it tells the model of the interrupt
	th.endTurn(th.now, fact.Turn{ID: p.id(), Status: "interrupted", DurationMs: p.DurationMs})
}

func (th *thread) endMadeUpTurn() {
	at := th.now
	if th.startedAt == nil {
		at = th.lastFactAt // the next prompt may come days later
	}
	th.endTurn(at, fact.Turn{Status: outcome(th.failure == nil), Error: th.failure})
}

func (th *thread) endTurn(at time.Time, ended fact.Turn) {
	if ended.ID == "" || th.reviewing || th.madeUp {
		ended.ID = cmp.Or(th.turn, ended.ID)
	}
	th.failure = nil
	switch ended.ID {
	case "":
		return
	case th.turn:
		th.closeTurn()
		th.turn = ""
		th.madeUp = false
		th.reviewing = false
		th.justPrompted = false
	default:
		th.startOver()
	}
	th.apply(at, &fact.TurnEnded{InThread: th.inThread(), Turn: ended})
}

// closeTurn passes on all that the running turn has held back.
func (th *thread) closeTurn() {
	th.announce()
	th.openTurn()
	th.flushThoughts()
	th.flushUnclaimedAnswer()
	th.flushRecords()
	th.readReview()
	th.closeCalls()
}

type rollback struct {
	Turns int64 `json:"num_turns"`
}

// rolledBack takes back the last turns of a legacy thread. Its total stands.
func (th *thread) rolledBack(p *rollback) {
	th.startOver()
	n := min(max(p.Turns, 0), int64(len(th.standing)))
	if th.madeUp {
		th.endMadeUpTurn()
	}
	th.revert(len(th.standing)-int(n), false)
}

func (th *thread) revert(first int, rewound bool) {
	reverted := &fact.TurnsReverted{InThread: th.inThread(), Rewound: rewound}
	for _, t := range th.standing[first:] {
		reverted.TurnIDs = append(reverted.TurnIDs, t.id)
	}
	th.standing = th.standing[:first]
	th.apply(th.now, reverted)
	if rewound {
		th.Total = nil
	}
}

// laterHeader takes any session_meta but the first: an ancestor's, the thread's own
// once more, or that of a file which a revert began.
func (th *thread) laterHeader(h *header) {
	if th.beginsCopy(h) {
		th.beginCopy(h.ID)
		th.copiedAt = th.now
	}
	if h.ID != th.id || th.origin != own {
		return
	}
	var end int64
	if h.Base != nil {
		end = h.Base.End
	} else if !th.paginated || !parseTime(h.Timestamp).After(th.created) {
		return
	}
	th.startOver()
	if first := slices.IndexFunc(th.standing, func(t turnStart) bool { return t.ordinal >= end }); first >= 0 {
		th.closeTurn()
		th.revert(first, true)
	}
	if h.Base != nil && order(h.Base.File, th.id) > 0 && th.reader.related.lacks(h.Base.File) {
		th.lacksFile = true
		th.gap("Turns between two reverts are in another session file, which was not found.", "")
	}
}
