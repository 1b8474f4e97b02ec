package receipt_test

import (
	"fmt"
	"testing"

	"github.com/steno/steno/receipt"
)

func Example() {
	r := receipt.Receipt{Class: receipt.Timeout, Accepted: true, Reason: "a command is running"}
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
