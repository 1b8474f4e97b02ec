// Package appserver drives a Codex app-server and shows all its traffic to a
// [steno.Recorder].
//
// Use [Spawn] to start Codex, [Conn.StartThread], [Conn.ResumeThread] or
// [Conn.ForkThread] to get a [Thread], and [Thread.Run] to run a turn on it. Use
// [Thread.Start] for a [Turn] that can be steered or interrupted, a [Handler] to
// answer approvals, and [Conn.Call] for the rest of the protocol. What is said and
// done in a turn goes to the recorder's sink.
//
// # Shared servers
//
// Use [Observe] to record every thread of a server that someone else runs, [Send]
// to give one of its threads a line and learn what became of it, and [Dial] for a
// plain connection to one.
//
// # Another client's Codex
//
// Use [Proxy] to stand between a client and the Codex that it would start.
//
// # Slow sinks
//
// A sink that blocks holds up the reading of Codex's output, and nothing is lost.
// Requests and answers still go out meanwhile, so an interrupt takes effect, but
// responses wait their turn. For that reason a sink must never call Codex.
//
// If the recorder fails, so do all calls and waits, with the recorder's error.
// Close the connection then: until that, Codex goes on unrecorded.
//
// # Shutting down
//
// Close the connection first and the recorder second.
package appserver
