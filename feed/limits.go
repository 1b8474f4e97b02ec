package feed

import "time"

// The limits that Options cannot change. docs/limits.md states them.
const (
	defaultLimit = 200  // threads or envelopes in a page over HTTP
	maxLimit     = 1000 // and the most that a request gets
	historyBytes = 4 << 20

	pageEnvelopes = 256 // in a frame that is read from the store
	pageBytes     = 256 << 10

	maxMessageBytes = 16 << 10 // of a client's message
	maxRequestBytes = 16 << 10 // of an API request's path and query
	maxListChanges  = 16384    // threads that wait to be announced to one socket
	maxKnownThreads = 16384    // threads whose last state is kept, for AuthorizeThread

	maxInboxBytes     = 32 << 20 // written, and not yet looked at
	maxOpenBytes      = 64 << 20 // open items' content, in all
	maxTopicOpenBytes = 16 << 20 // and in one thread
	maxTopics         = 4096     // threads remembered, unless more are followed

	// lookback is how many envelopes are searched for the end of an item whose
	// snapshot comes late.
	lookback = 1024

	defaultPingInterval = 15 * time.Second
	missedPings         = 3
	// closeGrace is how long Close gives the store, and then a peer to take its
	// last frames.
	closeGrace = 2 * time.Second
)
