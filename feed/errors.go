package feed

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"

	"github.com/steno/steno/store"
)

// An Error is a feed's refusal of a request, or its reason to end a subscription.
type Error struct {
	// Code is stable, such as "unauthorized", "forbidden", "not_found" or "deleted".
	// feed.schema.json lists them all, and a later release may add more.
	Code string `json:"code"`
	// Message is for people, and may change.
	Message string `json:"message"`
}

func (e *Error) Error() string { return "feed: " + e.Message + " (" + e.Code + ")" }

// Is makes the error for a missing or deleted thread match [store.ErrNotFound], and
// that for a damaged one [store.ErrDamaged].
func (e *Error) Is(target error) bool {
	return target == store.ErrNotFound && (e.Code == codeNotFound || e.Code == codeDeleted) ||
		target == store.ErrDamaged && e.Code == codeDamaged
}

const (
	codeBadRequest   = "bad_request"
	codeBadCursor    = "bad_cursor"
	codeUnauthorized = "unauthorized"
	codeForbidden    = "forbidden"
	codeNotFound     = "not_found"
	codeDeleted      = "deleted"
	codeMethod       = "method_not_allowed"
	codeTooLong      = "too_long"
	codeUpgrade      = "upgrade_required"
	codeTooMany      = "too_many"
	codeDamaged      = "damaged"
	codeUnavailable  = "unavailable"
)

var statuses = map[string]int{
	codeBadRequest:   http.StatusBadRequest,
	codeBadCursor:    http.StatusBadRequest,
	codeUnauthorized: http.StatusUnauthorized,
	codeForbidden:    http.StatusForbidden,
	codeNotFound:     http.StatusNotFound,
	codeDeleted:      http.StatusNotFound,
	codeMethod:       http.StatusMethodNotAllowed,
	codeTooLong:      http.StatusRequestURITooLong,
	codeUpgrade:      http.StatusUpgradeRequired,
	codeTooMany:      http.StatusTooManyRequests,
	codeDamaged:      http.StatusInternalServerError,
	codeUnavailable:  http.StatusServiceUnavailable,
}

var (
	errDeleted   = refuse(codeDeleted, "the thread was deleted")
	errDamaged   = refuse(codeDamaged, "the store is damaged; the server's log says where")
	errForbidden = refuse(codeForbidden, "access is refused")
	errClosed    = refuse(codeUnavailable, "the feed is closed")
	errStore     = refuse(codeUnavailable, "the store cannot be read; try again")
)

func refuse(code, format string, args ...any) *Error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

func pastEnd(from, end int64) *Error {
	return refuse(codeBadCursor, "from is %d, and the thread has only %d envelopes", from, end)
}

// public returns what a client is told of err. A store's own words, which may
// name its files and servers, go to the log.
func (ts *topics) public(err error, threadID string) *Error {
	if e, ok := errors.AsType[*Error](err); ok {
		return e
	}
	if errors.Is(err, store.ErrNotFound) {
		return refuse(codeNotFound, "there is no such thread")
	}
	if !errors.Is(err, context.Canceled) {
		ts.log.Error("the feed cannot read the store", "thread", threadID, "cause", err)
	}
	if errors.Is(err, store.ErrDamaged) {
		return errDamaged
	}
	return errStore
}

type errorBody struct {
	Error *Error `json:"error"`
}

func writeError(w http.ResponseWriter, e *Error) {
	if e.Code == codeUnauthorized {
		w.Header().Set("WWW-Authenticate", "Bearer")
	}
	writeJSON(w, statuses[e.Code], errorBody{e})
}

func writeJSON(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // fails only if the client has gone
}
