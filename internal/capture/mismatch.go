package capture

import (
	"errors"
	"fmt"

	"github.com/tidwall/gjson"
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
	if id := gjson.GetBytes(response, "result.thread.id").Str; id != "" {
		s[id] = true
	}
	if len(s) > 0 && gjson.GetBytes(request, "method").Str == "turn/start" && gjson.GetBytes(response, "result").Exists() {
		if id := gjson.GetBytes(request, "params.threadId").Str; !s[id] {
			return fmt.Errorf("starts this turn in thread %.60q, which the stream did not open", id)
		}
	}
	return nil
}
