package mapper

import (
	"fmt"
	"testing"
)

func TestOnlyTheLatestUnansweredRequestsAreKept(t *testing.T) {
	m := New(nil)
	for id := range maxPending + 1 {
		receive(m, fmt.Sprintf(`>{"id":%d,"method":"turn/start","params":{"threadId":"a","model":"m%[1]d"}}`, id))
		receive(m, fmt.Sprintf(`{"id":%d,"method":"item/fileChange/requestApproval","params":{"threadId":"a","turnId":"t"}}`, id))
	}
	if calls, asks := len(m.calls.ids), len(m.asks.ids); calls != maxPending || asks != maxPending {
		t.Errorf("%d of the client's requests are kept and %d of the server's, want %d", calls, asks, maxPending)
	}
	for id, want := range []string{"", "m1"} {
		if receive(m, fmt.Sprintf(`{"id":%d,"result":{}}`, id)); m.threads["a"].Model != want {
			t.Errorf("after response %d the model is %q, want %q", id, m.threads["a"].Model, want)
		}
	}
}
