// Package forward delivers transcripts to other machines.
//
// Use [Follow] to keep a [Destination] up to date with a store: another steno (package
// ingest), Capacitor (package forward/capacitor), OpenTelemetry (package otel), or any
// server that acks, [Over] a [Transport] of your own.
//
// A daemon with no store gives [New] to its recorder as the sink. That keeps each canonical
// envelope in memory until the server has persisted it.
//
// Package wirecompat has a mirror of the server to test against.
package forward
