// Package forward delivers a transcript to a server that acks.
//
// Supply a [Transport], give [New] to a recorder as its sink, and close the
// recorder and then the [Sink]. The sink keeps each canonical envelope until the
// server has persisted it, and resends it through outages, lost acks and server
// restarts. What it cannot mend is a [ThreadError].
//
// Package wirecompat has a mirror of the server to test against.
package forward
