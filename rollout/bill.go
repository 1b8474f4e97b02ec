package rollout

import (
	"time"

	"github.com/steno/steno/usage"
)

type billing struct {
	// exact is whether the file has a record of each response.
	exact bool
	// bills counts those that have been passed on.
	bills int
	// held are records that wait for a total to say where the thread stands.
	held []record
}

type record struct {
	turn, response, model string
	cost                  counts
	at                    time.Time
}

func (th *thread) usageRecord(r *row) {
	p := &r.Payload
	if p.Usage == nil {
		return
	}
	th.exact = true
	rec := record{th.turnOf(r), p.ResponseID, p.Model, *p.Usage, th.now}
	if !th.prompted && th.model != "" {
		rec.model = "" // a compaction ahead of a switch names the new model, and runs on the old
	}
	th.held = append(th.held, rec)
	if th.enter(); th.mapper.HasTotal(th.id) {
		th.flushRecords()
	}
}

func (th *thread) flushRecords() {
	for _, rec := range th.held {
		th.useModel(rec.model)
		th.send("rawResponse/completed", th.in(rec.turn).text("responseId", rec.response).with("usage", rec.cost.json()), rec.at)
	}
	th.held = nil
}

func (th *thread) tokenCount(r *row) {
	info := &r.Payload.Info
	if info.Total == nil {
		return
	}
	if th.started == 0 {
		th.turnOf(r)
	}
	if len(th.held) == 1 && th.held[0].cost == info.Last {
		if before, ok := info.Total.tokens().Sub(info.Last.tokens()); ok {
			th.mapper.SetTotal(th.id, before)
		}
	}
	th.flushRecords()
	th.notify("thread/tokenUsage/updated", th.in(th.turn).with("tokenUsage",
		object{}.with("total", info.Total.json()).with("last", info.Last.json()).number("modelContextWindow", info.Window)))
}

// approvalBill notes an automatic approval review as live recording does. The row
// has its cost, but so has the file of the thread that did it, which is billed.
func (th *thread) approvalBill(r *row) {
	if r.body().Get("guardian").IsObject() {
		th.enter()
		th.mapper.ApprovalReviewed(th.id)
		th.drain()
	}
}

func (th *thread) aside(responseID, model string, cost, own usage.Tokens) {
	th.enter()
	th.mapper.Aside(th.id, responseID, model, cost, own)
	th.drain()
}
