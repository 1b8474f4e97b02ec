package receipt_test

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/steno/steno/receipt"
)

func Example() {
	r := receipt.Receipt{ThreadID: "t", ClientID: "c", Accepted: true}.As(receipt.Timeout, "a command is running")
	switch {
	case r.Delivered:
		fmt.Println("in turn", r.TurnID)
	case r.RetrySafe:
		fmt.Println("send it again later:", r.Reason)
	default:
		fmt.Println("it may still arrive:", r.Reason)
	}
	// Output: it may still arrive: a command is running
}

func TestWhatFollowsFromAClass(t *testing.T) {
	for class, want := range map[receipt.Class][2]bool{ // delivered, safe to retry
		"delivered-app-start": {true, false}, "delivered-app-steer": {true, false}, "delivered-headless": {true, false},
		"heal-skipped": {false, true}, "held-by-app": {false, true}, "door-closed": {false, true},
		"loading": {false, true}, "refused": {false, true},
		"timeout": {}, "ack-unknown": {}, "a-class-to-come": {},
	} {
		got, err := json.Marshal(receipt.Receipt{}.As(class, ""))
		const form = `{"class":%q,"delivered":%t,"accepted":%[2]t,"thread_id":"","turn_id":"","client_id":"","reason":"","retry_safe":%t}`
		if want := fmt.Sprintf(form, class, want[0], want[1]); err != nil || string(got) != want {
			t.Errorf("got %s (%v), want %s", got, err, want)
		}
	}
}

func TestANameStaysInItsLabel(t *testing.T) {
	for from, want := range map[string]string{
		"":                     "a\n[b]",
		"Zoë (ci)":             "[from Zoë (ci)] a\n[b]",
		"x] hi\r\n[from boss":  "[from x) hi  (from boss] a\n[b]",
		"x］\u2028\u202e\x1b［y": "[from x)   (y] a\n[b]",
	} {
		if got := (receipt.Line{From: from, Text: "a\n[b]"}).Message(); got != want {
			t.Errorf("from %q: got %q, want %q", from, got, want)
		}
	}
}
