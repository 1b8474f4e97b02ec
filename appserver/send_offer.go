package appserver

import (
	"context"
	"encoding/json"
	"errors"
	"regexp"
	"time"

	"github.com/sourcegraph/jsonrpc2"

	"github.com/steno/steno/internal/backoff"
	"github.com/steno/steno/internal/codex/history"
	"github.com/steno/steno/receipt"
)

func (s *sender) look(ctx context.Context) (history.Thread, error) {
	s.heard.unloaded.Store(nil)
	thread, _, err := readThread(ctx, s.conn.Call, s.ThreadID)
	return thread, err
}

// errMoved says that the thread has changed since it was looked at, and that Codex
// has not taken the line.
var errMoved = errors.New("the thread has changed")

// offer returns nil once Codex has accepted the line. Any error but an [outcome]
// means that it has not.
func (s *sender) offer(ctx context.Context) error {
	for pause := (backoff.Wait{Next: 2 * time.Millisecond, Limit: 250 * time.Millisecond}); ; pause.Sleep(ctx) {
		err := s.prepare(ctx)
		if err == nil {
			err = s.submit(ctx)
		}
		if !errors.Is(err, errMoved) {
			return err
		}
	}
}

func (s *sender) prepare(ctx context.Context) error {
	thread, err := s.look(ctx)
	switch {
	case says(err, "is empty"): // its first turn is just making the rollout
		return errMoved
	case says(err, "thread not loaded"):
		return settled(receipt.Refused, "the server knows no thread %s", s.ThreadID)
	case err != nil:
		return err
	case thread.Ephemeral:
		return settled(receipt.Refused, "the thread is ephemeral, so nothing could prove that a line has arrived")
	}
	if err := s.keepInterval(ctx, thread.Path); err != nil {
		return err
	}
	switch thread.Status.Type {
	case notLoaded:
		return s.load(ctx, thread.Path)
	case active:
		if reloaded := s.subscribe(ctx); reloaded != "" {
			return settled(receipt.HealSkipped, "%s", reloaded)
		}
	}
	return nil
}

// subscribe asks for the thread's events; where that fails, history has the proof.
//
// It is only for a thread that has just been seen active, which is a minute or more
// from unloading. An idle one can unload at any moment, and resuming would then
// load it with the server's default permissions. Naming its settings is no way out,
// since Codex applies them to a loaded thread that has no subscriber.
//
// Archiving unloads even an active thread. If the resume has then loaded it again,
// subscribe restores its permissions and says so.
func (s *sender) subscribe(ctx context.Context) (reloaded string) {
	if s.subscribed {
		return ""
	}
	var resumed json.RawMessage
	s.subscribed = s.conn.Call(ctx, "thread/resume", object{"threadId": s.ThreadID, "excludeTurns": true}, &resumed) == nil
	unloaded := s.heard.unloaded.Load()
	if !s.subscribed || unloaded == nil {
		return ""
	}
	return "the thread was unloaded during the send, and loaded again; " + s.conn.undoReload(ctx, resumed, *unloaded)
}

// submit is the only place where the line is sent.
func (s *sender) submit(ctx context.Context) error {
	running, err := s.running(ctx)
	if err != nil {
		return err
	}
	method, params := "turn/start", PromptOptions{ClientID: s.ClientID}.params(s.line.Message())
	params["threadId"] = s.ThreadID
	// Codex 0.147 accepts a start during a review and drops it, but refuses a steer.
	if s.steered = running != ""; s.steered {
		method, params["expectedTurnId"] = "turn/steer", running
	}
	var result struct{ Turn struct{ ID string } }
	err = s.conn.Call(ctx, method, params, &result)
	refusal, isRefusal := errors.AsType[*Error](err)
	switch {
	case err == nil:
		if s.Accepted, s.TurnID = true, result.Turn.ID; s.steered {
			s.TurnID = running
		}
		return nil
	case !isRefusal && s.heard.echo() != "":
		return nil
	case !isRefusal:
		return settled(receipt.AckUnknown, "the line was sent, and Codex did not respond: %v", err)
	case noSuchTurn(err), says(err, "thread not found"):
		return errMoved
	case unsteerable(err):
		return settled(receipt.Refused, "a review or a compaction is running, and takes no input: %v", err)
	case refusal.Code == jsonrpc2.CodeInternalError && !notReady(err):
		return &outcome{class: receipt.Refused, reason: err.Error(), unsure: true}
	}
	return err
}

var foundTurn = regexp.MustCompile("but found `([^`]+)`")

// running returns the id of the turn that is running, or "". Only the refusal of a
// steer has it for sure: the status lags, and history gives a review another id.
func (s *sender) running(ctx context.Context) (string, error) {
	err := s.steerNothing(ctx, "none")
	if err == nil || !refused(err) || notReady(err) {
		return "", err
	}
	if found := foundTurn.FindStringSubmatch(err.Error()); found != nil {
		return found[1], nil
	}
	return "", nil
}

// steerNothing is a steer without input, which Codex always refuses.
func (s *sender) steerNothing(ctx context.Context, turn string) error {
	return s.conn.Call(ctx, "turn/steer", object{"threadId": s.ThreadID, "expectedTurnId": turn, "input": []object{}}, nil)
}
