package kimi

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/steno/steno/kimi/internal/kimimap"
)

const (
	// surveyInterval is how often the list of sessions is read, for what the stream
	// does not tell of: the work of other processes, and sessions that are loaded anew.
	surveyInterval = 5 * time.Second
	// round is how many surveys it takes until one reads the whole list, and until a
	// subscription is given up.
	round = 12
)

// A followed is a session that is being recorded.
type followed struct {
	id     string
	mapper *kimimap.Mapper
	// updated is the session's time in the list when it was last there.
	updated string
	link
}

// A link is how a session stands on the present connection.
type link struct {
	// asked is whether a subscription awaits its answer, and missed whether the
	// session has shown life meanwhile.
	asked, missed bool
	// waited counts the surveys since it was asked for.
	waited int
	// streaming is whether the server took the subscription, and heard whether it
	// has sent on it since the last survey.
	streaming, heard bool
}

// A watch is one connection of an observer.
type watch struct {
	*observer
	client *client
	feed   *feed
}

// watch records until the connection ends.
func (o *observer) watch(ctx context.Context) (connected bool, err error) {
	w := &watch{observer: o}
	w.client, err = connect(ctx, &o.Discover)
	if err != nil {
		return false, err
	}
	var meta struct {
		Version string `json:"server_version"`
		Run     string `json:"server_id"`
	}
	if err := w.get(ctx, "/meta", &meta); err != nil {
		return false, err
	}
	if !recordable(meta.Version) {
		return false, fmt.Errorf("%w, and the server at %s is %s", ErrTooOld, w.client.server.URL, meta.Version)
	}
	w.feed, err = w.client.openFeed(ctx)
	if err != nil {
		return false, err
	}
	defer w.feed.close()
	o.Logger.Info("connected to Kimi", "url", w.client.server.URL)

	for _, s := range o.sessions {
		s.link = (link{})
		s.updated = ""
		if meta.Run != o.run {
			s.mapper.Doubt()
		}
	}
	o.run = meta.Run
	if err := w.survey(ctx, true); err != nil {
		return false, err
	}
	return true, w.follow(ctx)
}

func (w *watch) follow(ctx context.Context) (err error) {
	ticker := time.NewTicker(w.interval)
	defer ticker.Stop()
	for surveys := 0; err == nil; {
		select {
		case data, open := <-w.feed.frames:
			if !open {
				return w.feed.err
			}
			w.feed.held.Add(-int64(len(data)))
			err = w.take(ctx, data)
		case <-ticker.C:
			if len(w.feed.frames) > 0 {
				continue // history would run ahead of the stream
			}
			surveys++
			if err = w.expire(ctx); err == nil {
				err = w.survey(ctx, surveys%round == 0)
			}
		case <-w.rec.Failed():
			return w.rec.Err()
		}
	}
	return err
}

func (w *watch) take(ctx context.Context, data []byte) error {
	kind := gjson.GetBytes(data, "type").Str
	if kind == "ack" {
		return w.acknowledged(ctx, gjson.ParseBytes(data))
	}
	id := gjson.GetBytes(data, "session_id").Str
	s, streamed := w.sessions[id], strings.HasPrefix(kind, "transcript.")
	// The server tells every connection of these, subscribed or not.
	alive := kind == "session.meta.updated" || kind == "event.session.created" || kind == "event.session.work_changed"
	switch {
	case id == "" || w.ThreadID != "" && id != w.ThreadID:
		return nil
	case s == nil && alive:
		return w.meet(ctx, id)
	case s == nil:
		return nil
	}
	if err := s.mapper.Received(data); err != nil {
		w.Logger.Warn("reading history in place of a frame", "cause", err)
	}
	s.heard = s.heard || streamed
	s.missed = s.missed || alive && s.asked
	if alive && !s.streaming {
		if err := w.subscribe(ctx, s); err != nil {
			return err
		}
	}
	return w.record(ctx, s)
}

// subscribe asks for a session's stream, which the server grants if it has the
// session loaded.
func (w *watch) subscribe(ctx context.Context, s *followed) error {
	if s.asked {
		return nil
	}
	s.asked = true
	s.missed = false
	s.waited = 0
	return w.feed.send(ctx, "subscribe_v2", s.id, map[string]any{
		"session_id": s.id, "transcript": map[string]string{"*": "delta"}, "transcript_since": s.mapper.Cursors(),
	})
}

// acknowledged takes the answer to a subscription, which follows all that the
// server replays for it.
func (w *watch) acknowledged(ctx context.Context, ack gjson.Result) error {
	s := w.sessions[ack.Get("id").Str]
	if s == nil {
		return nil
	}
	if ack.Get("code").Int() != 0 {
		return fmt.Errorf("the server refuses the stream of %s: %s", s.id, ack.Get("msg").Str)
	}
	was := s.streaming
	s.asked = false
	s.streaming = len(ack.Get("payload.accepted").Array()) > 0
	if !s.streaming && s.missed {
		return w.subscribe(ctx, s)
	}
	// A cursor means nothing to a session that was loaded anew, and the server cannot
	// tell. So history has the last word.
	s.mapper.Doubt()
	if err := w.record(ctx, s); err != nil {
		return err
	}
	if s.streaming && !was {
		w.Logger.Info("following", "session", s.id)
	}
	return nil
}

// expire reads history in place of the streams that have long been asked for. A
// subscription that fails within the server gets no answer at all.
func (w *watch) expire(ctx context.Context) error {
	for _, s := range w.sessions {
		s.waited++
		if !s.asked || s.waited < round {
			continue
		}
		w.Logger.Warn("the server does not answer a subscription; reading history instead", "session", s.id)
		s.asked = false
		s.streaming = false
		s.mapper.Doubt()
		if err := w.record(ctx, s); err != nil {
			return err
		}
	}
	return nil
}

// record appends what the mapper has, and the history that it asks for.
func (w *watch) record(ctx context.Context, s *followed) error {
	for {
		if envelopes := s.mapper.Take(); len(envelopes) > 0 {
			if err := w.rec.Append(ctx, envelopes...); err != nil {
				return err
			}
		}
		agent, stale := s.mapper.Stale()
		if !stale || s.asked {
			return nil
		}
		if err := w.heal(ctx, s, agent); err != nil {
			return err
		}
	}
}
