package store

import (
	"context"
	"errors"

	"github.com/steno/steno/envelope"
)

// ErrNoWords is wrapped by the error for a search whose text has nothing to look for.
var ErrNoWords = errors.New("there is no letter or digit to search for")

// A Searcher is a store that finds words in prompts, answers, reasoning, commands,
// paths and tool output.
type Searcher interface {
	// Search returns the envelopes that have all of the words, best first. It first
	// indexes what is new, so it never answers from less than the store holds. If some
	// of that is damaged, the hits come with an error that wraps [ErrDamaged].
	Search(ctx context.Context, s Search) ([]Hit, error)
}

// A Search says what to look for, and where.
type Search struct {
	// Words is what a user typed, and never query syntax. Words in double quotes must
	// follow each other, and so must the parts of foo_bar.go. Case and accents do not count.
	Words string
	// Query selects the threads. Its Since and Until also hold for each envelope.
	Query Query
	// Allow, if set, is asked once about each thread that Query selects and that has a hit.
	Allow func(Thread) bool
	// Limit is how many hits to return. The default is 20.
	Limit int
	// Progress, if set, is told how many of the threads that have changed are indexed.
	Progress func(done, total int)
}

// A Hit is an envelope that a search found.
type Hit struct {
	ThreadID string        `json:"thread_id"`
	TurnID   string        `json:"turn_id"`
	Seq      int64         `json:"seq"`
	Kind     envelope.Kind `json:"kind"`
	// Snippet is one line of the envelope's text around a match. It is plain text.
	Snippet string `json:"snippet"`
	// Matches are the start and the end of each match in Snippet, in bytes and in order.
	Matches [][2]int `json:"matches"`
}
