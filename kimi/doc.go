// Package kimi records Kimi Code's sessions, and sends lines to them.
//
// It speaks to the server that "kimi web" runs on this machine. Use [Discover]
// to find that server, [Send] to send a line and learn what became of it,
// and [Observe] to record. [ParseAddress] reads a kimi:// address.
//
// The server's token goes to loopback only, through no proxy and no redirect.
package kimi
