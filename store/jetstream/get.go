package jetstream

import (
	"context"
	"errors"
	"fmt"

	natsjs "github.com/nats-io/nats.go/jetstream"
)

// get asks the stream's leader for a message, which is nil if there is none.
func (s *Store) get(ctx context.Context, ask func(context.Context) (*natsjs.RawStreamMsg, error)) (msg *natsjs.RawStreamMsg, err error) {
	err = s.retry(ctx, func(ctx context.Context) (err error) {
		if msg, err = ask(ctx); errors.Is(err, natsjs.ErrMsgNotFound) {
			return nil
		}
		return err
	})
	return msg, err
}

func asRun(msg *natsjs.RawStreamMsg, err error) (run, error) {
	if err != nil || msg == nil {
		return run{}, err
	}
	r, err := decodeRun(msg.Sequence, msg.Header, msg.Data)
	if err == nil && !r.exists() {
		r.Removed = msg.Time.UTC()
	}
	return r, err
}

// last returns the last run that matches subject.
func (s *Store) last(ctx context.Context, subject string) (run, error) {
	return asRun(s.lastMessage(ctx, subject))
}

// lastSequence returns that of the last message that matches subject, or 0.
func (s *Store) lastSequence(ctx context.Context, subject string) (uint64, error) {
	msg, err := s.lastMessage(ctx, subject)
	if msg == nil {
		return 0, err
	}
	return msg.Sequence, nil
}

// lastMessage believes that nothing matches subject only if the server's index agrees.
func (s *Store) lastMessage(ctx context.Context, subject string) (*natsjs.RawStreamMsg, error) {
	return s.get(ctx, func(ctx context.Context) (*natsjs.RawStreamMsg, error) {
		msg, err := s.stream.GetLastMsgForSubject(ctx, subject)
		if !errors.Is(err, natsjs.ErrMsgNotFound) {
			return msg, err
		}
		if found, err := s.subjects(ctx, subject); err != nil || len(found) == 0 {
			return nil, err
		}
		// The first run may have come just now.
		if msg, err = s.stream.GetLastMsgForSubject(ctx, subject); errors.Is(err, natsjs.ErrMsgNotFound) {
			return nil, s.unreadable()
		}
		return msg, err
	})
}

// next returns the first run that matches subject, from stream sequence at.
func (s *Store) next(ctx context.Context, subject string, at uint64) (run, error) {
	return asRun(s.nextMessage(ctx, subject, at))
}

func (s *Store) nextMessage(ctx context.Context, subject string, at uint64) (*natsjs.RawStreamMsg, error) {
	return s.get(ctx, func(ctx context.Context) (*natsjs.RawStreamMsg, error) {
		return s.stream.GetMsg(ctx, at, natsjs.WithGetMsgSubject(subject))
	})
}

// subjects returns the subjects that match filter and have messages. The server
// answers from its index, without reading them.
func (s *Store) subjects(ctx context.Context, filter string) (map[string]uint64, error) {
	stream, err := s.js.Stream(ctx, s.name) // Info changes its handle, so it gets one of its own
	if err != nil {
		return nil, err
	}
	info, err := stream.Info(ctx, natsjs.WithSubjectFilter(filter))
	if err != nil {
		return nil, err
	}
	return info.State.Subjects, nil
}

// unreadable returns the error for a run that must be there, and that the server
// denies. That is how it reports a failure of its own storage.
func (s *Store) unreadable() error {
	return fmt.Errorf("the server cannot read a message of stream %s; check its log and its disk", s.name)
}
