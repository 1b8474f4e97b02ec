package capturing

import (
	"encoding/base64"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/steno/steno/internal/jsontext"
	"github.com/steno/steno/redact"
)

// maxStreams is how many streams of deltas a capture follows; past it the oldest is ended.
const maxStreams = 1024

// loginMembers are the parameters and results in which the protocol carries credentials,
// besides those that package redact knows by their names.
var loginMembers = []string{"token", "sessionToken", "secretAccessKey", "authBearerToken", "userCode", "authUrl"}

// streamMembers are the parameters that tell one method's streams apart.
const streamMembers = "[threadId,turnId,itemId,summaryIndex,contentIndex,processId,processHandle,requestId,stream,role]"

// A messageRedactor takes the secrets out of one session's messages.
type messageRedactor struct {
	*redact.Redactor
	streams []*deltaStream // oldest first
	// secretQuestions has the ids of Codex's open requests for a secret.
	secretQuestions map[string]bool
}

// A deltaStream is text that comes in deltas, of which an end that may begin a secret
// is held back.
type deltaStream struct {
	*redact.Stream
	key  string
	last capturedMessage // its latest delta, without the text
	path string          // of the text in a delta
}

type capturedMessage struct {
	dir  Direction
	text string
}

// clean returns a message without its secrets, after the rest of the streams that it ends.
func (r *messageRedactor) clean(m capturedMessage) []capturedMessage {
	message := gjson.Parse(m.text)
	for _, path := range []string{"params.delta", "params.deltaBase64", "params.stdin"} {
		if message.Get(path).Type == gjson.String {
			return r.cleanDelta(m, path)
		}
	}
	ended := r.end(func(s *deltaStream) bool { return s.endsAt(message) })
	m.text = r.withoutSecretAnswers(m)
	for _, body := range []string{"params.", "result."} {
		for _, name := range loginMembers {
			if message.Get(body+name).Str != "" {
				m.text = setString(m.text, body+name, redact.Mark("credential"))
			}
		}
	}
	// A whole file. Its base64 is kept from the search, which could take it for a token.
	for _, path := range []string{"params.dataBase64", "result.dataBase64"} {
		if data := message.Get(path); data.Type == gjson.String {
			rest := r.JSON(setString(m.text, path, ""))
			m.text = setString(rest, path, encode(path, r.Text(decode(path, data.Str))))
			return append(ended, m)
		}
	}
	m.text = r.JSON(m.text)
	return append(ended, m)
}

func (r *messageRedactor) cleanDelta(m capturedMessage, path string) (out []capturedMessage) {
	key := gjson.Get(m.text, "method").Str + gjson.Get(m.text, "params."+streamMembers).Raw
	i := slices.IndexFunc(r.streams, func(s *deltaStream) bool { return s.key == key })
	if i < 0 {
		if len(r.streams) == maxStreams {
			oldest := r.streams[0]
			out = r.end(func(s *deltaStream) bool { return s == oldest })
		}
		i = len(r.streams)
		r.streams = append(r.streams, &deltaStream{Stream: r.Stream(), key: key, path: path})
	}
	s := r.streams[i]
	s.last = capturedMessage{m.dir, r.JSON(setString(m.text, path, ""))}
	return append(out, s.delta(s.Add(decode(path, gjson.Get(m.text, path).Str))))
}

// end lets go of the streams that it picks, and returns what they held as further deltas.
func (r *messageRedactor) end(picks func(*deltaStream) bool) (out []capturedMessage) {
	r.streams = slices.DeleteFunc(r.streams, func(s *deltaStream) bool {
		if !picks(s) {
			return false
		}
		if rest := s.Flush(); rest != "" {
			out = append(out, s.delta(rest))
		}
		return true
	})
	return out
}

func (s *deltaStream) delta(text string) capturedMessage {
	return capturedMessage{s.last.dir, setString(s.last.text, s.path, encode(s.path, text))}
}

// endsAt reports whether no delta of the stream can follow message.
func (s *deltaStream) endsAt(message gjson.Result) bool {
	delta := gjson.Parse(s.last.text)
	same := func(inDelta, inMessage string) bool {
		return delta.Get("params."+inDelta).Str == message.Get("params."+inMessage).Str
	}
	// A command outlives its turn. The model's text may end with no word, when it is
	// interrupted, steered or tried again.
	isText := !strings.Contains(delta.Get("method").Str, "/commandExecution/") && same("threadId", "threadId")
	switch message.Get("method").Str {
	case "item/completed":
		return same("threadId", "threadId") && same("itemId", "item.id")
	case "item/started":
		speaks := slices.Contains([]string{"userMessage", "agentMessage"}, message.Get("params.item.type").Str)
		return isText && speaks && delta.Get("method").Str != "item/plan/delta"
	case "turn/completed", "error":
		return isText
	case "process/exited":
		return same("processHandle", "processHandle")
	}
	return false
}

// withoutSecretAnswers returns a message with no answer to a question that is marked secret.
func (r *messageRedactor) withoutSecretAnswers(m capturedMessage) string {
	id := gjson.Get(m.text, "id").Raw
	switch {
	case id == "":
	case m.dir == Recv && gjson.Get(m.text, "params.questions.#(isSecret==true)").Exists():
		r.secretQuestions[strings.Clone(id)] = true
	case m.dir == Send && r.secretQuestions[id] && !gjson.Get(m.text, "method").Exists():
		delete(r.secretQuestions, id)
		for question, given := range gjson.Get(m.text, "result.answers").ForEach {
			for i := range given.Get("answers").ForEach {
				path := "result.answers." + gjson.Escape(question.Str) + ".answers." + i.String()
				m.text = setString(m.text, path, redact.Mark("credential"))
			}
		}
	}
	return m.text
}

// setString returns a document with text in the place of the value at path.
func setString(document, path, text string) string {
	old := gjson.Get(document, path)
	if !old.Exists() {
		return document
	}
	return document[:old.Index] + string(jsontext.AppendQuote(nil, text)) + document[old.Index+len(old.Raw):]
}

// decode returns the bytes that the string at path stands for.
func decode(path, value string) string {
	if data, err := base64.StdEncoding.DecodeString(value); err == nil && strings.HasSuffix(path, "Base64") {
		return string(data)
	}
	return value
}

func encode(path, text string) string {
	if strings.HasSuffix(path, "Base64") {
		return base64.StdEncoding.EncodeToString([]byte(text))
	}
	return text
}
