package appserver

// PID returns the id of the process that Spawn started.
func (c *Conn) PID() int { return c.transport.(*process).group.pid }
