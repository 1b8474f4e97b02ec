package rpc

import (
	"errors"
	"strings"
)

// Overloaded reports whether Codex has refused a call that may be made again.
func Overloaded(err error) bool {
	refusal, ok := errors.AsType[*Error](err)
	return ok && refusal.Code == -32001
}

// Refused reports whether Codex has answered a call with an error.
func Refused(err error) bool {
	_, ok := errors.AsType[*Error](err)
	return ok
}

// Says reports whether err is a refusal with these words. Codex gives most of its
// refusals the same code.
func Says(err error, words string) bool {
	refusal, ok := errors.AsType[*Error](err)
	return ok && strings.Contains(refusal.Message, words)
}

// NotReady reports whether the server has turned a call away for the moment.
func NotReady(err error) bool {
	if Refused(err) {
		return Overloaded(err) || Says(err, "Server is draining")
	}
	return strings.HasSuffix(err.Error(), "but got 503") // the WebSocket handshake's status
}

// NoSuchTurn reports whether the turn that a call names is not running.
func NoSuchTurn(err error) bool {
	return Says(err, "no active turn") || Says(err, "expected active turn")
}

// Unsteerable reports whether the running turn is a review or a compaction.
func Unsteerable(err error) bool {
	return Says(err, "cannot steer a") || Says(err, "ActiveTurnNotSteerable")
}
