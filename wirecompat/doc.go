// Package wirecompat is a mirror of the server that receives transcripts. It shares
// no type or code with the rest of steno and meets it only as JSON, so a change
// to the wire format cannot pass unseen on both sides at once.
//
// Use a [Server] as the transport of a forwarding sink, with [Fault] values to
// test recovery. Use [CheckLines] on an encoder's output, and [CheckTransport] on
// a transport.
package wirecompat
