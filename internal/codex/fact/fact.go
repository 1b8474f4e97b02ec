// Package fact has the typed inputs of package mapper. Live traffic, the server's
// paged history and rollouts each decode into these, so that one set of rules makes
// the envelopes of all three.
//
// A json tag is the app-server's spelling, and "steno check" holds Codex's schema
// against it. A field without one is something that only history can tell.
package fact

import (
	"cmp"
	"time"

	"github.com/steno/steno/envelope"
	"github.com/steno/steno/internal/jsontext/lenient"
	"github.com/steno/steno/usage"
)

// A Fact is a pointer to one of the structs in this file that tell of something.
type Fact interface{ isFact() }

// InThread says which thread a fact is about.
type InThread struct {
	ThreadID string `json:"threadId"`
}

// InTurn says which turn a fact is about. No TurnID means the running turn.
type InTurn struct {
	ThreadID string `json:"threadId"`
	TurnID   string `json:"turnId"`
}

func (InThread) isFact() {}
func (InTurn) isFact()   {}

// ThreadOpened announces a thread whose history follows.
type ThreadOpened struct {
	InThread
	Parent   string
	Fork     bool // the parent was forked, and did not spawn it
	Role     string
	Git      Git
	Settings Settings
	// Total is where the running total stands, or nil if that is unknown.
	Total *usage.Tokens
	// ContextUsed and ContextWindow are those of the last report before the history.
	ContextUsed, ContextWindow int64
}

// Git is the repository that a thread began in.
type Git struct {
	Repository string `json:"originUrl"`
	Branch     string `json:"branch"`
	Commit     string `json:"sha"`
}

// Settings are what a thread's next turn runs with. Each is "" if it is unknown.
type Settings struct {
	Model, Provider, Effort, Cwd string
	Tier                         string // as Codex spells it
}

// StandardTier is the tier of a thread that asks for no other.
const StandardTier = "default"

// Or fills what s lacks from fallback.
func (s Settings) Or(fallback Settings) Settings {
	return Settings{
		Model:    cmp.Or(s.Model, fallback.Model),
		Provider: cmp.Or(s.Provider, fallback.Provider),
		Effort:   cmp.Or(s.Effort, fallback.Effort),
		Cwd:      cmp.Or(s.Cwd, fallback.Cwd),
		Tier:     cmp.Or(s.Tier, fallback.Tier),
	}
}

// SettingsChanged gives a thread's settings. An empty Effort means that none is asked for.
type SettingsChanged struct {
	InThread
	Settings Settings
}

// ThreadNamed gives a thread's title.
type ThreadNamed struct {
	InThread
	Name string `json:"threadName"`
}

// ThreadClosed says that nothing that is open in a thread will end.
type ThreadClosed struct{ InThread }

// Gap says that something of a thread is missing.
type Gap struct {
	InThread
	Text, Reason string
}

// TurnStarted says that a turn began.
type TurnStarted struct {
	InThread
	Turn Turn `json:"turn"`
}

// TurnEnded says how a turn ended.
type TurnEnded struct {
	InThread
	Turn Turn `json:"turn"`
}

// A Turn is the work that one prompt sets off.
type Turn struct {
	ID         string `json:"id"`
	Status     string `json:"status" values:"completed,interrupted,failed"`
	Error      *Error `json:"error"`
	DurationMs *int64 `json:"durationMs"`
}

// An Error is why a turn or a request to the model failed.
type Error struct {
	Message string `json:"message"`
	Details string `json:"additionalDetails"`
	// Info is a name, or an object with that name as its only member.
	Info lenient.Raw `json:"codexErrorInfo"`
}

// TurnsReverted names turns that were taken back.
type TurnsReverted struct {
	InThread
	TurnIDs []string
	// Rewound says that the running total went back with them, to a value that is not known.
	Rewound bool
}

// ItemBegan says that an item has started. The mapper keeps its Content until it ends.
type ItemBegan struct {
	InTurn
	Item Item
}

// ItemEnded gives an item's outcome. Its start need not have been given.
type ItemEnded struct {
	InTurn
	Item Item
	// Began dates the call of a tool whose start was not given.
	Began time.Time
	// Cut says that a tool's output is known to lack a part.
	Cut bool
}

// OutputStreamed adds to the output of a command that has begun.
type OutputStreamed struct {
	InTurn
	ItemID, Text string
}

// PlanUpdated gives a turn's checklist.
type PlanUpdated struct {
	InTurn
	Explanation string          `json:"explanation"`
	Steps       []envelope.Step `json:"plan"`
}

// UserAsked says that the model put questions to the user.
type UserAsked struct {
	InTurn
	Questions []struct {
		Question string `json:"question"`
		IsSecret bool   `json:"isSecret"`
		Options  []struct {
			Label string `json:"label"`
		} `json:"options"`
	} `json:"questions"`
}

// UserAnswered ends a [UserAsked]. The Answer is empty if there was none.
type UserAnswered struct {
	UserAsked
	Answer lenient.Raw
}

// ModelResponded says that the model has produced something, though perhaps no item.
type ModelResponded struct{ InTurn }

// ResponseBilled gives the cost of one response of the model, or nil if it reported none.
type ResponseBilled struct {
	InTurn
	ResponseID string
	Cost       *usage.Tokens
}

// UsageReported gives a thread's running total, and the last response that went into it.
type UsageReported struct {
	InTurn
	Total, Last   usage.Tokens
	ContextWindow int64
}

// TotalKnown says where a thread's running total stands. It bills nothing.
type TotalKnown struct {
	InThread
	Total usage.Tokens
}

// ReviewBilled gives the cost of a response to the thread that did the running review.
// The asker's total leaves that out.
type ReviewBilled struct {
	InThread
	ResponseID, Model string
	Cost              usage.Tokens
	// ReviewerTotal identifies a response that has no id.
	ReviewerTotal usage.Tokens
}

// ApprovalReviewed says that the running turn had an automatic approval review, which
// is billed to a thread of its own.
type ApprovalReviewed struct{ InThread }

// Stored gives the total and the model, each if known, at which a stored transcript left
// a thread. What Codex has said since takes precedence.
type Stored struct {
	InThread
	Total *usage.Tokens
	Model string
}

// Recovered shows the mapper of a live thread an envelope from that thread's history.
type Recovered struct{ Envelope *envelope.Envelope }

func (*Recovered) isFact() {}
