package sender

import (
	"context"
	"encoding/json"
	"errors"
	"regexp"
	"time"

	"github.com/sourcegraph/jsonrpc2"

	"github.com/steno/steno/appserver/internal/permissions"
	"github.com/steno/steno/appserver/internal/rpc"
	"github.com/steno/steno/internal/backoff"
	"github.com/steno/steno/internal/codex/history"
	"github.com/steno/steno/receipt"
)

func (s *sender) readStatus(ctx context.Context) (history.Thread, error) {
	s.events.unloaded.Store(nil)
	thread, _, err := rpc.ReadThread(ctx, s.conn.Call, s.ThreadID)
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
	thread, err := s.readStatus(ctx)
	switch {
	case rpc.Says(err, "is empty"): // its first turn is just making the rollout
		return errMoved
	case rpc.Says(err, "thread not loaded"):
		return outcomef(receipt.Refused, "the server knows no thread %s", s.ThreadID)
	case err != nil:
		return err
	case thread.Ephemeral:
		return outcomef(receipt.Refused, "the thread is ephemeral, so nothing could prove that a line has arrived")
	}
	if err := s.keepInterval(ctx, thread.Path); err != nil {
		return err
	}
	switch thread.Status.Type {
	case rpc.NotLoaded:
		return s.load(ctx, thread.Path)
	case rpc.Active:
		if reloaded := s.subscribe(ctx); reloaded != "" {
			return outcomef(receipt.HealSkipped, "%s", reloaded)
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
	s.subscribed = s.conn.Call(ctx, "thread/resume", rpc.Object{"threadId": s.ThreadID, "excludeTurns": true}, &resumed) == nil
	unloaded := s.events.unloaded.Load()
	if !s.subscribed || unloaded == nil {
		return ""
	}
	return "the thread was unloaded during the send, and loaded again; " + permissions.UndoReload(ctx, s.conn, resumed, *unloaded)
}

// submit is the only place where the line is sent.
func (s *sender) submit(ctx context.Context) error {
	running, err := s.running(ctx)
	if err != nil {
		return err
	}
	method := "turn/start"
	params := rpc.Object{
		"threadId": s.ThreadID, "clientUserMessageId": s.ClientID, "input": []rpc.Object{{"type": "text", "text": s.line.Message()}},
	}
	// Codex 0.147 accepts a start during a review and drops it, but refuses a steer.
	s.steered = running != ""
	if s.steered {
		method = "turn/steer"
		params["expectedTurnId"] = running
	}
	var result struct{ Turn struct{ ID string } }
	err = s.conn.Call(ctx, method, params, &result)
	refusal, isRefusal := errors.AsType[*rpc.Error](err)
	switch {
	case err == nil:
		s.Accepted = true
		s.TurnID = result.Turn.ID
		if s.steered {
			s.TurnID = running
		}
		return nil
	case !isRefusal && s.events.echo() != "":
		return nil
	case !isRefusal:
		return outcomef(receipt.AckUnknown, "the line was sent, and Codex did not respond: %v", err)
	case rpc.NoSuchTurn(err), rpc.Says(err, "thread not found"):
		return errMoved
	case rpc.Unsteerable(err):
		return outcomef(receipt.Refused, "a review or a compaction is running, and takes no input: %v", err)
	case refusal.Code == jsonrpc2.CodeInternalError && !rpc.NotReady(err):
		return &outcome{class: receipt.Refused, reason: err.Error(), unsure: true}
	}
	return err
}

var foundTurn = regexp.MustCompile("but found `([^`]+)`")

// running returns the id of the turn that is running, or "". Only the refusal of a
// steer has it for sure: the status lags, and history gives a review another id.
func (s *sender) running(ctx context.Context) (string, error) {
	err := s.steerNothing(ctx, "none")
	if err == nil || !rpc.Refused(err) || rpc.NotReady(err) {
		return "", err
	}
	if found := foundTurn.FindStringSubmatch(err.Error()); found != nil {
		return found[1], nil
	}
	return "", nil
}

// steerNothing is a steer without input, which Codex always refuses.
func (s *sender) steerNothing(ctx context.Context, turn string) error {
	return s.conn.Call(ctx, "turn/steer", rpc.Object{"threadId": s.ThreadID, "expectedTurnId": turn, "input": []rpc.Object{}}, nil)
}
