package kimitest

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"testing"

	"github.com/tidwall/gjson"
)

// Get returns the data at a path below /api/v1. An error fails the test.
func (s *Server) Get(t testing.TB, path string) gjson.Result {
	t.Helper()
	data, err := s.call(http.MethodGet, path, nil)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

// Post sends body, or {} for nil, to a path below /api/v1 and returns the
// answer's data. An error fails the test.
func (s *Server) Post(t testing.TB, path string, body any) gjson.Result {
	t.Helper()
	if body == nil {
		body = object{}
	}
	text, err := json.Marshal(body)
	if err != nil {
		t.Fatal(err)
	}
	data, err := s.call(http.MethodPost, path, text)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

// BareSession creates a session as Kimi Code does, which is with no model.
func (s *Server) BareSession(t testing.TB) (id string) {
	t.Helper()
	return s.Post(t, "/sessions", object{"metadata": object{"cwd": t.TempDir()}}).Get("id").Str
}

// Session creates a session that uses the scripted model and asks for no approvals.
func (s *Server) Session(t testing.TB) (id string) {
	t.Helper()
	id = s.BareSession(t)
	s.Post(t, "/sessions/"+id+"/profile", object{"agent_config": object{"model": ModelName, "permission_mode": "auto"}})
	return id
}

// Prompt submits text to a session, and does not wait for its turn.
func (s *Server) Prompt(t testing.TB, session, text string) (id string) {
	t.Helper()
	return s.Post(t, "/sessions/"+session+"/prompts", object{"content": []object{{"type": "text", "text": text}}}).Get("prompt_id").Str
}

// AwaitIdle returns once a session has no prompt that runs or is queued.
func (s *Server) AwaitIdle(t testing.TB, session string) {
	t.Helper()
	Await(t, "the session to be idle", func() bool {
		prompts := s.Get(t, "/sessions/"+session+"/prompts")
		return !prompts.Get("active").IsObject() && prompts.Get("queued.#").Int() == 0 &&
			!s.Get(t, "/sessions/"+session).Get("busy").Bool()
	})
}

func (s *Server) call(method, path string, body []byte) (gjson.Result, error) {
	req, err := http.NewRequest(method, s.URL+"/api/v1"+path, bytes.NewReader(body))
	if err != nil {
		return gjson.Result{}, err
	}
	req.Header.Set("Authorization", "Bearer "+s.token)
	if body != nil {
		req.Header.Set("Content-Type", "application/json")
	}
	client := http.Client{Transport: &http.Transport{DisableKeepAlives: true}, Timeout: patience}
	resp, err := client.Do(req)
	if err != nil {
		return gjson.Result{}, err
	}
	defer resp.Body.Close()
	answer, err := io.ReadAll(resp.Body)
	if err == nil && gjson.GetBytes(answer, "code").Raw != "0" {
		err = fmt.Errorf("kimitest: %s %s: HTTP %d: %s", method, path, resp.StatusCode, answer)
	}
	return gjson.GetBytes(answer, "data"), err
}
