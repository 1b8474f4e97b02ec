package rollout

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/steno/steno/envelope"
	"github.com/steno/steno/internal/codex"
	"github.com/steno/steno/internal/codex/fact"
	"github.com/steno/steno/internal/jsontext/lenient"
	"github.com/steno/steno/internal/keys"
	"github.com/steno/steno/mapper"
	"github.com/steno/steno/usage"
)

// review is what the running turn knows of its review, which another thread does.
type review struct {
	reviewing, reviewed bool
	reviewBegan         time.Time
	reviewerTurn        string
	reviewerRead        bool
}

func (th *thread) enteredReview(turnID, id string, from lenient.Raw) {
	if turnID != "" && turnID != th.turn || turnID == "" && th.madeUp {
		th.begin(turnID)
	}
	turn := th.turnOf(turnID)
	th.reviewing = true
	th.reviewBegan = th.now
	hint := cmp.Or(from.Get("user_facing_hint").Text(), "Review requested.")
	id = cmp.Or(id, th.unnamed(envelope.SystemNote, "A review began:\n"+hint))
	th.complete(turn, fact.Item{ID: id, Content: &fact.EnteredReview{Review: hint}})
}

func (th *thread) exitedReview(turnID, id string, from lenient.Raw) {
	turn := th.turnOf(turnID)
	th.flushThoughts()
	th.readReview()
	th.flushScripts(nil)
	th.reviewed = true
	text := verdict(from.Get("review_output"))
	id = cmp.Or(id, th.unnamed(envelope.SystemNote, "The review ended:\n"+text))
	th.complete(turn, fact.Item{ID: id, Content: &fact.ExitedReview{Review: text}})
	th.answered = true
}

func verdict(output lenient.Raw) string {
	text := strings.TrimSpace(output.Get("overall_explanation").Text())
	for _, f := range output.Get("findings").Elements() {
		at := f.Get("code_location")
		text += fmt.Sprintf("\n\n- %s — %s:%.0f-%.0f\n  %s", f.Get("title").Text(), at.Get("absolute_file_path").Text(),
			at.Get("line_range", "start").Float(), at.Get("line_range", "end").Float(), f.Get("body").Text())
	}
	return cmp.Or(strings.TrimSpace(text), "Reviewer failed to output a response.")
}

// readReview takes from the reviewer's file what the asker's lacks: the bills and, unless
// the turn has items, the calls. Live, they are the asker's too.
func (th *thread) readReview() {
	if !th.reviewing || th.reviewerRead || th.madeUp {
		return
	}
	// The reviewer was made after the asker's turn, and before its own.
	path := th.reader.related.reviewer(th.id, th.turn, th.reviewerTurn)
	if path == "" {
		th.Lacking = th.Lacking || !th.Itemized
		return
	}
	th.reviewerRead = true
	now := th.now
	rows := reviewerRows{asker: th}
	s := scanner{visit: rows.take, onBadLine: th.reader.badLine(path)}
	err := withFile(path, func(f *os.File) error { return s.scan(f) })
	th.now = now
	if errors.Is(err, errTorn) {
		th.Lacking = true
	} else if err != nil {
		th.lostLine()
	}
}

// reviewerRows gives the rows of a reviewer's file to the thread that asked.
type reviewerRows struct {
	asker      *thread
	model      string
	hasRecords bool
	total      usage.Tokens
}

func (rv *reviewerRows) take(r *row) error {
	th := rv.asker
	th.now = cmp.Or(r.at, th.now)
	var p struct {
		record
		report
	}
	switch {
	case r.kind.group == responses:
		isCall := strings.HasSuffix(r.kind.name, "_output") || strings.HasSuffix(r.kind.name, "_call")
		if read := rules[r.kind]; isCall && read != nil && !th.Itemized && !th.hasItem(r.peek("call_id")) {
			read(th, r)
		}
	case r.kind != turnContext && r.kind != usageRecord && r.kind != tokenCount || !r.decode(&p):
	case p.Usage != nil:
		rv.hasRecords = true
		rv.model = cmp.Or(p.Model, rv.model)
		rv.bill(p.ResponseID, p.Usage.tokens())
	case p.Info.Total == nil:
		rv.model = cmp.Or(p.Model, rv.model)
	case !rv.hasRecords && (p.Info.Total.Input != rv.total.Input || p.Info.Total.Output != rv.total.Output):
		rv.total = p.Info.Total.tokens()
		rv.bill("", p.Info.Last.tokens())
	}
	return nil
}

func (rv *reviewerRows) bill(responseID string, cost usage.Tokens) {
	th := rv.asker
	th.apply(th.now, &fact.ReviewBilled{InThread: th.inThread(), ResponseID: responseID, Model: rv.model, Cost: cost, ReviewerTotal: rv.total})
}

// reviewerIsBilled reports whether the totals in hand repeat those of a reviewer's file,
// as in late 2025. That file names no asker, so it is a thread with a bill of its own.
func (th *thread) reviewerIsBilled() bool {
	return th.madeUp && th.reviewing && !th.reviewed && th.reader.related.reviewer("", idAt(th.reviewBegan), idAt(th.now)) != ""
}

// idAt returns the lowest version 7 UUID of a millisecond.
func idAt(at time.Time) string {
	ms := at.UnixMilli()
	return fmt.Sprintf("%08x-%04x-7000-8000-000000000000", ms>>16, ms&0xffff)
}

// chargeAsker moves a reviewer's bill to the thread that asked, whose file was not found.
// A store may have that thread's bill already, or get it later, and can tell only within a thread.
func (th *thread) chargeAsker(bill *envelope.Envelope) {
	if th.billedTo == "" {
		return
	}
	if !th.askerAnnounced {
		th.askerAnnounced = true
		asker := mapper.New(nil)
		in := fact.InThread{ThreadID: th.billedTo}
		made := asker.Apply(th.created, &fact.ThreadOpened{InThread: in, Settings: th.opening.Settings})
		const text = "This thread's session file was not found. It is known only by the bill of a review that it asked for."
		made = append(made, asker.Apply(th.created, &fact.Gap{InThread: in, Text: text, Reason: codex.ReasonEarlierFile})...)
		for _, e := range made {
			th.reader.emit(e)
		}
	}
	detail := bill.Detail()
	detail.Total = nil
	detail.Reason = codex.ReasonLoneReview
	bill.SetDetail(detail)
	bill.ThreadID = th.billedTo
	bill.TurnID = ""
	bill.Key = keys.InTurn(bill.Key, th.id)
}
