package kimi

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"time"

	"github.com/steno/steno/kimi/internal/kimimap"
)

// maxPage is the most sessions or turns that the server lets a page be asked for.
const maxPage = 100

// A listing is a session as the server's list has it.
type listing struct {
	ID, Title   string
	CreatedAt   moment `json:"created_at"`
	UpdatedAt   string `json:"updated_at"`
	Metadata    struct{ Cwd string }
	AgentConfig struct{ Model string } `json:"agent_config"`
}

func (w *watch) get(ctx context.Context, path string, out any) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	return w.client.get(ctx, path, out)
}

// survey looks at the sessions that have changed, which the list has first, or at
// the whole list. Only that shows a session that another process has restored, which
// keeps its time, or those after a page whose last session is deleted.
func (w *watch) survey(ctx context.Context, whole bool) error {
	if w.ThreadID != "" {
		return w.meet(ctx, w.ThreadID)
	}
	query := fmt.Sprintf("?page_size=%d", w.pageSize)
	if whole {
		query = "" // with no size, a page has all that is left
	}
	for {
		var page struct {
			Items   []listing
			HasMore bool `json:"has_more"`
		}
		if err := w.get(ctx, "/sessions"+query, &page); err != nil {
			return err
		}
		changed := false // the page's oldest
		for _, l := range page.Items {
			changed = whole || w.sessions[l.ID] == nil || w.sessions[l.ID].updated != l.UpdatedAt
			if err := w.consider(ctx, &l); err != nil {
				return err
			}
		}
		if !page.HasMore || !changed {
			return nil
		}
		query = "?before_id=" + url.QueryEscape(page.Items[len(page.Items)-1].ID)
	}
}

// meet looks at one session.
func (w *watch) meet(ctx context.Context, id string) error {
	var l listing
	switch err := w.get(ctx, sessionPath(id), &l); {
	case hasCode(err, codeUnknownSession) && id == w.ThreadID:
		return fmt.Errorf("%w: %s", errNoSuchSession, id)
	case hasCode(err, codeUnknownSession):
		return nil
	case err != nil:
		return err
	}
	return w.consider(ctx, &l)
}

// consider subscribes to a session that is new, or has changed with no word on its stream.
func (w *watch) consider(ctx context.Context, l *listing) error {
	s := w.sessions[l.ID]
	if s == nil {
		s = &followed{id: l.ID, mapper: kimimap.New(kimimap.Session{
			ID: l.ID, Cwd: l.Metadata.Cwd, Model: l.AgentConfig.Model, Created: l.CreatedAt.Time,
		})}
		for e, err := range w.rec.History(ctx, l.ID, 0) {
			if err != nil {
				return fmt.Errorf("%w of %s: %w", errStored, l.ID, err)
			}
			s.mapper.Recall(&e)
		}
		w.sessions[l.ID] = s
	}
	unheard := s.updated != l.UpdatedAt && !s.heard
	s.updated = l.UpdatedAt
	s.heard = false
	if !unheard {
		return nil
	}
	updated, _ := time.Parse(time.RFC3339Nano, l.UpdatedAt) // zero stands for unknown
	s.mapper.Titled(l.Title, updated)
	return w.subscribe(ctx, s)
}

// heal gives the mapper an agent's history. Where the server has none to give,
// the transcript says so; any other failure is the connection's.
func (w *watch) heal(ctx context.Context, s *followed, agent string) error {
	history, err := w.history(ctx, s.id, agent)
	_, refused := errors.AsType[*apiError](err)
	_, misshapen := errors.AsType[*json.UnmarshalTypeError](err)
	switch {
	case err == nil:
		history.Undone = func(promptID string) bool { return undoneSince(w.client.home, s.id, promptID) }
		s.mapper.History(agent, history)
	case overloaded(err), errors.Is(err, ErrUnauthorized), !refused && !misshapen:
		return err
	default:
		w.Logger.Warn("cannot read history", "session", s.id, "cause", err)
		s.mapper.Unreadable(agent, err)
	}
	return nil
}

// history reads all of an agent's, which loads nothing.
func (w *watch) history(ctx context.Context, session, agent string) (*kimimap.Page, error) {
	path := fmt.Sprintf("%s/transcript?page_size=%d&agent_id=%s", sessionPath(session), w.pageSize, url.QueryEscape(agent))
	var all kimimap.Page
	if err := w.get(ctx, path, &all); err != nil {
		return nil, err
	}
	for before := all.Before(); before != ""; {
		var older kimimap.Page
		if err := w.get(ctx, path+"&before_turn="+url.QueryEscape(before), &older); err != nil {
			return nil, err
		}
		if older.Before() == before {
			return nil, errors.New("the pages of history go in a circle")
		}
		before = older.Before()
		all.Prepend(&older)
	}
	return &all, nil
}
