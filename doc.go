// Package steno keeps a complete, billable, live-viewable transcript of every
// Codex session that a program hosts: every fact and every token exactly once,
// or a loud error.
//
// Use [New] to make a [Recorder] that writes to a [Sink]. Then either let package
// appserver run Codex, or keep your own JSON-RPC client and show the recorder the
// traffic with [Recorder.Sent] and [Recorder.Received]. End with
// [Recorder.Close], whose error says whether the transcript is whole.
//
// Use [JSONLines], [SinkFunc] and [Tee] for simple sinks. Package envelope
// describes what a sink gets, and package transcript folds it into turns and bills.
package steno
