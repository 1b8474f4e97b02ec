// Package sending has the rules that every sender of a line shares.
package sending

import (
	"errors"
	"strings"
	"unicode/utf8"

	"github.com/steno/steno/receipt"
)

// Check returns why a line makes no sense, if it does not.
func Check(line receipt.Line) error {
	switch {
	case line.ThreadID == "":
		return errors.New("the thread's id is empty")
	case strings.TrimSpace(line.Text) == "":
		return errors.New("the line is empty")
	case !utf8.ValidString(line.Text):
		return errors.New("the line is not valid UTF-8")
	case line.Wait < 0 || line.MinInterval < 0:
		return errors.New("the wait or the interval is negative")
	}
	return nil
}

// A Draft is what is known of a send that has no outcome yet.
type Draft receipt.Receipt

// As returns the receipt with the class c, the reason, and the fields that follow
// from the class.
func (d Draft) As(c receipt.Class, reason string) receipt.Receipt {
	d.Class = c
	d.Reason = reason
	switch c {
	case receipt.DeliveredStart, receipt.DeliveredSteer, receipt.DeliveredHeadless:
		d.Delivered = true
		d.Accepted = true
	case receipt.HealSkipped, receipt.HeldByApp, receipt.DoorClosed, receipt.Loading, receipt.Refused:
		d.RetrySafe = true
	case receipt.Timeout, receipt.AckUnknown:
	}
	return receipt.Receipt(d)
}
