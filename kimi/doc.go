// Package kimi records Kimi Code's sessions, and sends lines to them.
//
// It speaks to the server that "kimi web" runs on this machine. Use [Discover]
// to find that server, [Send] to send a line and learn what became of it,
// [Observe] to record, and [ParseURL] to turn a kimi:// address into [Options].
//
// The server's token goes to loopback only, through no proxy and no redirect.
package kimi
