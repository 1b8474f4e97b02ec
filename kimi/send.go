package kimi

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/url"
	"time"

	"github.com/steno/steno/internal/backoff"
	"github.com/steno/steno/internal/sending"
	"github.com/steno/steno/receipt"
)

// SendOptions configures [Send]. Nil, like the zero value, means the defaults.
type SendOptions struct {
	// Discover says which server to use.
	Discover DiscoverOptions
	// Steer has the line join a running turn, instead of queueing behind it.
	Steer bool
}

// Send sends a line to the session line.ThreadID, and says what became of it.
// The error is only for wrong usage, and comes with a refused receipt; every other
// outcome is in the receipt alone.
//
// The line is delivered once it is among the session's messages under its
// prompt's id. A busy session queues it, and Send waits for its turn, unless
// [SendOptions.Steer] has it join the running one. Send submits the line at most once,
// changes no setting and answers no approval. Ending ctx ends the wait, but does
// not take the line back.
//
// The receipt speaks for the server alone: a terminal that has the same session
// open neither shows the line nor gives it to its model.
func Send(ctx context.Context, line receipt.Line, opts *SendOptions) (receipt.Receipt, error) {
	if err := sending.Check(line); err != nil {
		return sending.Draft{ThreadID: line.ThreadID}.As(receipt.Refused, err.Error()), err
	}
	ctx, cancel := context.WithTimeout(ctx, cmp.Or(line.Wait, receipt.DefaultWait))
	defer cancel()
	s := &sender{line: line, opts: cmp.Or(opts, &SendOptions{}), path: sessionPath(line.ThreadID)}
	s.receipt.ThreadID = line.ThreadID

	err := s.prepare(ctx)
	for pause := polling(); notReady(err) && pause.Sleep(ctx); {
		// An attempt that the wait cuts short knows less than the one before.
		if next := s.prepare(ctx); next == nil || ctx.Err() == nil {
			err = next
		}
	}
	if err != nil {
		return s.notSent(err), nil
	}
	return s.submit(ctx), nil
}

// A sender is the state of one [Send].
type sender struct {
	line    receipt.Line
	opts    *SendOptions
	path    string // of the session
	client  *client
	receipt sending.Draft

	// hasTranscript is false on old servers, which also choose every prompt's id
	// themselves, and drop it when they steer.
	hasTranscript bool
	unloaded      bool // the session was not in the server's memory
	steered       bool
}

// A refusal is a reason of steno's own not to send.
type refusal string

func (r refusal) Error() string { return string(r) }

func notReady(err error) bool { return errors.Is(err, errNotReady) || overloaded(err) }

// notSent returns the receipt of a line that the server does not have.
func (s *sender) notSent(err error) receipt.Receipt {
	_, refused := errors.AsType[refusal](err)
	_, answered := errors.AsType[*apiError](err)
	switch {
	case errors.Is(err, context.Canceled):
		return s.receipt.As(receipt.Refused, "the send was cancelled before the line was sent")
	case notReady(err), errors.Is(err, context.DeadlineExceeded):
		return s.receipt.As(receipt.Loading, err.Error())
	case errors.Is(err, ErrNoServer):
		return s.receipt.As(receipt.DoorClosed, err.Error())
	case errors.Is(err, ErrUnauthorized):
		return s.receipt.As(receipt.DoorClosed, fmt.Sprintf("the server rejects the token in %s: %v", tokenFile, err))
	case refused, answered:
		return s.receipt.As(receipt.Refused, err.Error())
	}
	return s.receipt.As(receipt.DoorClosed, err.Error())
}

// submit posts the line, once.
func (s *sender) submit(ctx context.Context) receipt.Receipt {
	if err := ctx.Err(); err != nil {
		return s.notSent(err)
	}
	request := map[string]any{"content": []map[string]string{{"type": "text", "text": s.line.Message()}}}
	if s.hasTranscript {
		s.receipt.ClientID = "steno_" + rand.Text()
		request["prompt_id"] = s.receipt.ClientID
	}
	var answer prompt
	err := s.client.post(ctx, s.path+"/prompts", request, &answer)
	switch {
	case turnedAway(err):
		return s.notSent(err)
	case err != nil:
		return s.receipt.As(receipt.AckUnknown, "the line was sent, and may have been taken: "+err.Error())
	case answer.ID == "":
		return s.receipt.As(receipt.AckUnknown, "the server's answer has no prompt id")
	}
	s.receipt.Accepted = true
	s.receipt.ClientID = answer.ID
	if answer.Status == "blocked" {
		return s.blocked()
	}
	if answer.Status == "queued" && s.opts.Steer {
		// If the turn has ended meanwhile, this fails and the line begins the next.
		err := s.client.post(ctx, s.path+"/prompts/"+url.PathEscape(answer.ID)+":steer", struct{}{}, nil)
		s.steered = !turnedAway(err)
		if err == nil && !s.hasTranscript {
			return s.receipt.As(receipt.Timeout, fmt.Sprintf("the line was handed to the running turn, but Kimi Code %s "+
				"drops the id of a steered line, so nothing can prove its delivery; 2.1.0 keeps the id", s.client.server.Version))
		}
	}
	return s.awaitProof(ctx)
}

// turnedAway reports whether a request surely had no effect. An internal error
// of the server does not say that.
func turnedAway(err error) bool {
	if e, ok := errors.AsType[*apiError](err); ok {
		return e.Code/10000 == 4 || e.Status/100 == 4 || overloaded(err)
	}
	_, refused := errors.AsType[refusal](err)
	_, unreached := errors.AsType[dialError](err)
	return refused || unreached
}

func polling() *backoff.Wait {
	return &backoff.Wait{Next: 25 * time.Millisecond, Limit: 400 * time.Millisecond}
}
