package appserver

// PID returns the id of the process that Spawn started.
func (c *Conn) PID() int { return c.transport.(*process).group.pid }

// HoldingNothing returns options under which any item overflows a thread's hold.
func HoldingNothing() ObserveOptions { return ObserveOptions{maxHeld: 300} }
