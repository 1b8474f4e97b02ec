// Package mapper turns the JSON-RPC traffic of codex app-server into envelopes.
//
// A [Mapper] follows one connection, with any number of threads on it. It does no
// I/O, reads no clock and starts no goroutine, so the same traffic always gives
// the same envelopes. They are not numbered: that, pacing and delivery are the
// work of package steno's Recorder, which most programs want instead.
//
// Show it both directions if you can. The server's side alone gives a whole
// transcript, except that a change of model, the answer to an approval and the
// turns of a revert may be named only by the client.
//
// To read the code, start at tables.go. Each row names the handler of a message or an
// item, and the struct that is decoded for it. A handler can read nothing else, so
// [Vocabulary] is an exact account of what steno needs from Codex.
package mapper
