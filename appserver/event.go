package appserver

import (
	"context"
)

// await waits for event, unless ctx or the connection ends before it.
func (c *Conn) await(ctx context.Context, event <-chan struct{}) (err error) {
	select {
	case <-event:
	case <-ctx.Done():
		err = context.Cause(ctx)
	case <-c.Done():
		err = c.Err()
	}
	if happened(event) {
		return nil
	}
	return err
}

func happened(event <-chan struct{}) bool {
	select {
	case <-event:
		return true
	default:
		return false
	}
}

// announce closes those of the events that are still open. Calls for one event must not overlap.
func announce(events ...chan struct{}) {
	for _, event := range events {
		if !happened(event) {
			close(event)
		}
	}
}
