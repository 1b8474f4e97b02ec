package viewer

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
)

// The limits of a request to [Markdown]. assets/markdown.js stays under them.
const (
	maxBody = 2 << 20
	// A longer text comes back plain: for some, the parser's time grows with the square.
	maxText = 64 << 10
)

// Markdown answers a POST of {"texts": [...]} with {"trees": [...]}: for each
// text, the nodes from which the page builds it.
func Markdown() http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodPost {
			w.Header().Set("Allow", http.MethodPost)
			fail(w, http.StatusMethodNotAllowed, "method_not_allowed", "use POST")
			return
		}
		var request struct{ Texts []string }
		err := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxBody)).Decode(&request)
		if _, over := errors.AsType[*http.MaxBytesError](err); over {
			fail(w, http.StatusRequestEntityTooLarge, "too_large", fmt.Sprintf("the body is over %d bytes", maxBody))
			return
		} else if err != nil {
			fail(w, http.StatusBadRequest, "bad_request", `the body is not {"texts": [...]}: `+err.Error())
			return
		}
		trees := make([][]any, len(request.Texts))
		for i, text := range request.Texts {
			if r.Context().Err() != nil {
				return
			}
			trees[i] = tree(text)
		}
		reply(w, http.StatusOK, map[string]any{"trees": trees})
	})
}

func fail(w http.ResponseWriter, status int, code, message string) {
	reply(w, status, map[string]any{"error": map[string]string{"code": code, "message": message}})
}

func reply(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Cache-Control", "no-store")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // fails only if the client has gone
}
