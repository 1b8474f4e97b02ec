package mapper

import (
	"reflect"
	"time"

	"github.com/steno/steno/envelope"
	"github.com/steno/steno/internal/codex/fact"
)

// Apply maps a fact that is dated at. It is the way in for steno's readers of Codex's
// history, and leads to the same rules as live traffic does.
func (m *Mapper) Apply(at time.Time, f fact.Fact) []envelope.Envelope {
	m.date(at.UnixMilli())
	switch f := f.(type) {
	case *fact.ThreadOpened:
		m.threadOpened(f)
	case *fact.SettingsChanged:
		m.settingsChanged(f)
	case *fact.ThreadNamed:
		m.threadNamed(f)
	case *fact.ThreadClosed:
		m.threadClosed(f)
	case *fact.Gap:
		m.gap(f)
	case *fact.TurnStarted:
		m.turnStarted(f)
	case *fact.TurnEnded:
		m.turnEnded(f)
	case *fact.TurnsReverted:
		m.turnsReverted(f)
	case *fact.ItemBegan:
		m.itemBegan(f)
	case *fact.ItemEnded:
		m.itemEnded(f)
	case *fact.OutputStreamed:
		m.outputStreamed(f)
	case *fact.PlanUpdated:
		m.planUpdated(f)
	case *fact.UserAsked:
		m.noteAsked(userInput(f))
	case *fact.UserAnswered:
		m.userAnswered(f)
	case *fact.ModelResponded:
		m.modelResponded(f)
	case *fact.ResponseBilled:
		m.responseBilled(f)
	case *fact.UsageReported:
		m.usageReported(f)
	case *fact.TotalKnown:
		m.totalKnown(f)
	case *fact.ReviewBilled:
		m.reviewBilled(f)
	case *fact.ApprovalReviewed:
		m.approvalReviewed(f)
	case *fact.Stored:
		m.stored(f)
	case *fact.Recovered:
		m.recovered(f.Envelope)
	default:
		panic("mapper: no rule for a " + reflect.TypeOf(f).String())
	}
	return m.take()
}
