package sending_test

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/steno/steno/internal/sending"
	"github.com/steno/steno/receipt"
)

func TestWhatFollowsFromAClass(t *testing.T) {
	for class, want := range map[receipt.Class][2]bool{ // delivered, safe to retry
		"delivered-app-start": {true, false}, "delivered-app-steer": {true, false}, "delivered-headless": {true, false},
		"heal-skipped": {false, true}, "held-by-app": {false, true}, "door-closed": {false, true},
		"loading": {false, true}, "refused": {false, true},
		"timeout": {}, "ack-unknown": {}, "a-class-to-come": {},
	} {
		got, err := json.Marshal(sending.Draft{}.As(class, ""))
		const form = `{"class":%q,"delivered":%t,"accepted":%[2]t,"thread_id":"","turn_id":"","client_id":"","reason":"","retry_safe":%t}`
		if want := fmt.Sprintf(form, class, want[0], want[1]); err != nil || string(got) != want {
			t.Errorf("got %s (%v), want %s", got, err, want)
		}
	}
}
