package mapper_test

import (
	"fmt"

	"github.com/steno/steno/mapper"
)

func Example() {
	m := mapper.New(nil)
	envelopes, err := m.Received([]byte(
		`{"method":"item/agentMessage/delta","params":{"threadId":"th","turnId":"t1","itemId":"m1","delta":"Hel"}}`))
	if err != nil {
		panic(err)
	}
	// The input ends in mid-answer, and the transcript says so.
	for _, e := range append(envelopes, m.End()...) {
		fmt.Printf("%s %q ephemeral=%t partial=%t\n", e.Kind, string(e.Note)+string(e.EndReason), e.Ephemeral, e.Partial)
	}
	// Output:
	// session_started "" ephemeral=false partial=false
	// turn_started "" ephemeral=false partial=false
	// assistant_text "" ephemeral=true partial=false
	// assistant_text "" ephemeral=false partial=true
	// system_note "usage_unreported" ephemeral=false partial=false
	// turn_ended "lost" ephemeral=false partial=false
}
