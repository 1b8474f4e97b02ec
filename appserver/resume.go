package appserver

// received shows the recorder a message from Codex.
func (c *Conn) received(message []byte) error { return c.rec.Received(c.recording, message) }
