package appserver

import "github.com/steno/steno/appserver/internal/rpc"

// PID returns the id of the process that Spawn started.
func (c *Conn) PID() int { return c.wire.Transport().(*rpc.Stdio).PID() }

// HoldingNothing returns options under which any item overflows a thread's hold.
func HoldingNothing() ObserveOptions { return ObserveOptions{maxHeld: 300} }
