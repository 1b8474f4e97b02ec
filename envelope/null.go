package envelope

// Members is a set of the members that can be null on the wire.
type Members uint32

// The members that can be null, named for their fields.
const (
	MemberText Members = 1 << iota
	MemberToolCallID
	MemberToolName
	MemberToolInputJSON
	MemberToolResult
	MemberModel
	MemberCwd
	MemberRawSessionID
	MemberSessionMode
	MemberEndReason
	MemberContextUsedTokens
	MemberContextWindowTokens
	MemberItemID
	MemberInputTokens
	MemberCachedInputTokens
	MemberCacheWriteInputTokens
	MemberOutputTokens
	MemberReasoningTokens
)

// Has reports whether none of the members m is null.
func (e *Envelope) Has(m Members) bool {
	return (e.filled()|e.Empty)&m == m
}

// Keep makes those of the members m that are now empty go out as "" or 0, and
// not as null.
func (e *Envelope) Keep(m Members) {
	e.Empty = (e.Empty | m) &^ e.filled()
}

// filled returns the members that have a value other than their zero.
func (e *Envelope) filled() (m Members) {
	// In the order of the constants.
	for i, set := range [...]bool{
		e.Text != "", e.ToolCallID != "", e.ToolName != "", e.ToolInputJSON != "", e.ToolResult != "",
		e.Model != "", e.Cwd != "", e.RawSessionID != "", e.SessionMode != "", e.EndReason != "",
		e.ContextUsedTokens != 0, e.ContextWindowTokens != 0, e.ItemID != "", e.InputTokens != 0,
		e.CachedInputTokens != 0, e.CacheWriteInputTokens != 0, e.OutputTokens != 0, e.ReasoningTokens != 0,
	} {
		if set {
			m |= 1 << i
		}
	}
	return m
}
