package appserver

import (
	"errors"
	"strings"
)

// codeOverloaded is Codex's refusal of a call that may be made again.
const codeOverloaded = -32001

// refused reports whether Codex has answered a call with an error.
func refused(err error) bool {
	_, ok := errors.AsType[*Error](err)
	return ok
}

// says reports whether err is a refusal with these words. Codex gives most of its
// refusals the same code.
func says(err error, words string) bool {
	refusal, ok := errors.AsType[*Error](err)
	return ok && strings.Contains(refusal.Message, words)
}

// notReady reports whether the server has turned a call away for the moment.
func notReady(err error) bool {
	if refusal, ok := errors.AsType[*Error](err); ok {
		return refusal.Code == codeOverloaded || says(err, "Server is draining")
	}
	return strings.HasSuffix(err.Error(), "but got 503") // the WebSocket handshake's status
}

// noSuchTurn reports whether the turn that a call names is not running.
func noSuchTurn(err error) bool {
	return says(err, "no active turn") || says(err, "expected active turn")
}

// unsteerable reports whether the running turn is a review or a compaction.
func unsteerable(err error) bool {
	return says(err, "cannot steer a") || says(err, "ActiveTurnNotSteerable")
}
