package capture

import (
	"errors"
	"fmt"

	"github.com/steno/steno/internal/jsontext"
	"github.com/steno/steno/internal/jsontext/lenient"
)

// maxThreads bounds a threadSet. A full one vouches for every thread.
const maxThreads = 4096

// A threadSet has the threads that the server's responses have named. Ids count
// from the same number on every connection, so the client file of another one
// would fit but for its threads.
type threadSet map[string]bool

// check returns what the client file does wrong, if request is not the one that
// response answers. A nil request is one that the file lacks.
func (s threadSet) check(request, response []byte) error {
	if request == nil {
		return errors.New("has no request for this response")
	}
	if len(s) == maxThreads {
		return nil
	}
	asked := lenient.Raw(jsontext.String(request))
	result := lenient.Raw(jsontext.String(response)).Get("result")
	if id := result.Get("thread", "id").Text(); id != "" {
		s[id] = true
	}
	if len(s) > 0 && asked.Get("method").Name() == "turn/start" && result != "" {
		if id := asked.Get("params", "threadId").Name(); !s[id] {
			return fmt.Errorf("starts this turn in thread %.60q, which the stream did not open", id)
		}
	}
	return nil
}
