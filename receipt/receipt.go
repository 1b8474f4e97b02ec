// Package receipt says what became of a line that was sent to an agent.
//
// A server's "accepted" proves nothing: it can still drop the line. A [Receipt]
// says delivered only once the line has been seen in the thread under the
// sender's own id. Use appserver.Send or kimi.Send to get one.
package receipt

// A Class is the outcome of a send. More may be added, so decide by
// [Receipt.Delivered] and [Receipt.RetrySafe].
type Class string

// The outcomes.
const (
	DeliveredStart    Class = "delivered-app-start" // the thread was loaded, and the line began a turn
	DeliveredSteer    Class = "delivered-app-steer" // the line joined the running turn
	DeliveredHeadless Class = "delivered-headless"  // steno loaded the thread, and the line began a turn

	HealSkipped Class = "heal-skipped" // the thread is not loaded, and its settings cannot surely be restored
	HeldByApp   Class = "held-by-app"  // another process holds the thread
	DoorClosed  Class = "door-closed"  // no server was found or reached
	Loading     Class = "loading"      // the server was starting, draining or overloaded until the wait ran out
	Refused     Class = "refused"      // the line was refused, or is known to be dropped

	Timeout    Class = "timeout"     // accepted, and not seen in time; it may still arrive
	AckUnknown Class = "ack-unknown" // sent, and the connection or the wait ended before any answer or proof
)

// A Receipt is what became of one line. Every member is always in its JSON.
type Receipt struct {
	Class Class `json:"class"`
	// Delivered is true only if the line was seen in the thread under ClientID.
	Delivered bool `json:"delivered"`
	// Accepted is whether the server said yes, which is no proof.
	Accepted bool   `json:"accepted"`
	ThreadID string `json:"thread_id"`
	// TurnID is the turn that has the line, if that is known.
	TurnID string `json:"turn_id"`
	// ClientID is the id that the line was sent under: the client_id of its
	// user_message in the transcript.
	ClientID string `json:"client_id"`
	// Reason says, for people, why the line was not delivered.
	Reason string `json:"reason"`
	// RetrySafe is true only if the line is known not to be in the thread and never
	// to arrive, so that sending it again cannot double it.
	RetrySafe bool `json:"retry_safe"`
}
