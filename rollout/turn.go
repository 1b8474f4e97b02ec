package rollout

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/steno/steno/envelope"
)

type turns struct {
	turn string // the running one, or ""
	// opening is when it started, until that has been passed on. The model is
	// named a few rows later.
	opening *time.Time
	failure string // its last error, as JSON
	madeUp  bool   // the file gives it no id
	// standing has the turns that have not been taken back, oldest first.
	standing []turnStart
	places   map[string]int // where in standing each turn is, or was
	started  int

	review     bool
	reviewRead string // the path of the last review that was read
	innerTurn  string // of the thread that does the review
}

type turnStart struct {
	id      string
	ordinal int64
}

func (th *thread) turnStarted(r *row) {
	if th.review && th.innerTurn == "" {
		th.innerTurn = r.Payload.TurnID
		return
	}
	th.begin(r.Payload.TurnID, r)
}

// begin starts a turn. One that is still running has lost its end.
func (th *thread) begin(id string, r *row) {
	if id != "" && id == th.turn {
		return
	}
	if th.turn != "" && th.madeUp {
		th.endTurn(th.turn, "completed", &payload{})
	} else if th.turn != "" {
		th.closeTurn()
	}
	th.started++
	th.turn, th.madeUp = cmp.Or(id, "turn-"+strconv.Itoa(th.started)), id == ""
	th.opening, th.failure, th.review, th.innerTurn, th.speech = new(th.now), "", false, "", speech{}
	if th.places == nil {
		th.places = map[string]int{}
	}
	if !th.stands(th.turn) {
		th.places[th.turn] = len(th.standing)
	}
	th.standing = append(th.standing, turnStart{th.turn, *cmp.Or(r.Ordinal, new(int64(0)))})
}

func (th *thread) stands(id string) bool {
	i := th.places[id]
	return i < len(th.standing) && th.standing[i].id == id
}

// open passes on the start of the running turn, if that is still to do.
func (th *thread) open() {
	if at := th.opening; at != nil {
		th.opening = nil
		th.send("turn/started", th.in(th.turn).with("turn", object{}.text("id", th.turn)), *at)
	}
}

// turnOf returns the turn that a row belongs to, and starts it if its start is missing.
func (th *thread) turnOf(r *row) string {
	id := r.Payload.TurnID
	switch {
	case th.turn != "" && (id == "" || id == th.turn || id == th.innerTurn):
	case id != "" && th.stands(id):
		return id
	default:
		th.begin(id, r)
	}
	return th.turn
}

func (th *thread) turnContext(r *row) {
	if r.Payload.TurnID != "" {
		th.turnOf(r)
	}
	th.prompted = true
	th.use(th.after(r))
}

func (th *thread) turnError(r *row) {
	th.failure = strings.Clone(r.body().Raw)
}

// failure respells an error as the app-server has it.
func failure(from gjson.Result) object {
	o := object{}.copy(from, "message", "additional_details")
	info := from.Get("codex_error_info")
	if !info.IsObject() {
		return o.text("codexErrorInfo", camel(info.Str))
	}
	var named object
	for code, cause := range info.ForEach {
		named = named.with(camel(code.Str), object{}.copy(cause, "http_status_code"))
	}
	return o.with("codexErrorInfo", named)
}

func (th *thread) turnComplete(r *row) {
	status := "completed"
	if th.failure = cmp.Or(string(r.Payload.Error), th.failure); th.failure != "" {
		status = "failed"
	}
	th.endTurn(r.Payload.TurnID, status, &r.Payload)
}

func (th *thread) turnAborted(r *row) { th.endTurn(r.Payload.TurnID, "interrupted", &r.Payload) }

func (th *thread) endTurn(id, status string, p *payload) {
	if id == "" || th.review || th.madeUp {
		id = cmp.Or(th.turn, id)
	}
	if id == "" {
		return
	}
	turn := object{}.text("id", id).text("status", status).raw("durationMs", string(p.DurationMs))
	if status == "failed" {
		turn = turn.with("error", failure(gjson.Parse(th.failure)))
	}
	if th.failure = ""; id == th.turn {
		th.closeTurn()
		th.turn, th.review, th.madeUp = "", false, false
	}
	th.notify("turn/completed", th.in(id).with("turn", turn))
}

// closeTurn passes on all that the running turn has held back.
func (th *thread) closeTurn() {
	th.enter()
	th.flushRecords()
	th.readReview()
	th.settleCalls(true)
}

// rolledBack takes back the last turns of a legacy thread. Its total stands.
func (th *thread) rolledBack(r *row) {
	n := min(max(r.Payload.NumTurns, 0), int64(len(th.standing)))
	th.standing = th.standing[:len(th.standing)-int(n)]
	th.call("thread/rollback", th.in("").number("numTurns", n))
}

// continued takes the session_meta of a file that a revert began.
func (th *thread) continued(meta *payload) {
	if meta.ID != th.id || meta.Base == nil && !th.paginated || th.origin != own {
		return
	}
	var end int64
	if meta.Base != nil {
		end = meta.Base.End
	} else if !parseTime(meta.Timestamp).After(th.created) {
		return // the same file's, repeated
	}
	if first := slices.IndexFunc(th.standing, func(t turnStart) bool { return t.ordinal >= end }); first >= 0 {
		th.closeTurn()
		th.call("thread/revert", th.in("").text("beforeTurnId", th.standing[first].id))
		th.standing = th.standing[:first]
	}
	if meta.Base != nil && order(meta.Base.File, th.id) > 0 && th.rd.shelf.lacks(meta.Base.File) {
		th.note(envelope.NoteGap, "Turns between two reverts are in another session file, which was not found.", "")
	}
}

func (th *thread) call(method string, params object) {
	th.enter()
	made, _ := th.mapper.Called(method, params.close(), nil) // it is valid
	th.pass(made)
}
