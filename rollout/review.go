package rollout

import (
	"cmp"
	"errors"

	"github.com/steno/steno/usage"
)

// readReview takes from the file of the thread that did the running review what
// its parent's lacks: the bills and, if legacy, the calls. Live, they are the
// parent's too.
func (th *thread) readReview() {
	if !th.review {
		return
	}
	path := th.rd.shelf.review(th.id, th.turn, th.innerTurn)
	if path == "" {
		th.lacking = th.lacking || !th.paginated
		return
	}
	if path == th.reviewRead {
		return
	}
	th.reviewRead = path
	now := th.now
	var model string
	var exact bool
	var total usage.Tokens
	err := scanFile(path, func(r *row) error {
		p := &r.Payload
		th.now, model = cmp.Or(r.at, th.now), cmp.Or(p.Model, model)
		switch kind := r.kind(); {
		case kind == "token_usage_record" && p.Usage != nil:
			exact = true
			th.aside(p.ResponseID, model, p.Usage.tokens(), total)
		case p.Info.Total != nil && !exact:
			if next := p.Info.Total.tokens(); next.Input != total.Input || next.Output != total.Output {
				total = next
				th.aside("", model, p.Info.Last.tokens(), total)
			}
		case p.CallID != "" && r.Type == "response_item" && !th.paginated && rows[kind] != nil:
			rows[kind](th, r)
		}
		return nil
	}, th.rd.badLine(path))
	th.now = now
	if errors.Is(err, errTorn) {
		th.lacking = true
	} else if err != nil {
		th.missed()
	}
}
