// Package jetstream keeps transcripts in a NATS JetStream stream, for daemons on
// many machines.
//
// Use [Open] to connect, and [OptionsFromEnv] for the credentials that the usual
// NATS variables name. While the servers are out of reach or have no quorum, every
// method of a [Store] tries again until its context ends, so a recorder ends in
// its stall fault.
//
// # Layout
//
// The stream's metadata has its format under "steno.format". Each subject below begins with
// "steno.NAME.", and KEY is the first 16 bytes of the SHA-256 of a thread's id, in hex.
//
//	runs.KEY                a run: consecutive envelopes as JSON lines, in zstd if several
//	parts.KEY.PREV.ATTEMPT  a piece of a run that is too large for a message
//	leases.KEY              until when something records the thread's turn
//	restored.KEY            the time of the deletion that a restore lifted
//	bookmarks.OWNER.KEY     how far an import or a follower has come
//
// A run's header Steno-Run, which run.go describes, says where its thread stands after it.
// Each run is sent with the stream sequence of the one before as the expected last of its
// subject, which fences other writers. Parts count only once a run names them. Those of a
// writer that was killed go with the thread's next large envelope, or with the thread.
//
// A deletion writes a run with no envelopes, and then erases the earlier messages. If that is
// cut short, the next delete or write of the thread completes it.
//
// An ephemeral is one envelope as JSON on "steno-live.NAME", over core NATS. Its header
// Steno-Next-Seq is the number of canonical envelopes that its thread had before it.
package jetstream
