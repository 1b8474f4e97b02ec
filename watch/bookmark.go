package watch

import (
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"time"

	"github.com/steno/steno/agent"
	"github.com/steno/steno/store"
)

// A bookmark is what the store remembers of a file, under the file's absolute path.
type bookmark struct {
	Agent    string      `json:"agent"`
	Size     int64       `json:"size"`
	Modified time.Time   `json:"modified"`
	Place    agent.Place `json:"place,omitempty"`
	// Finished is whether it was read as one that nobody writes any more.
	Finished bool     `json:"finished,omitempty"`
	Threads  []string `json:"threads,omitempty"`
	// Labels are those that its threads were given.
	Labels string `json:"labels,omitempty"`
	// Problem is the first thing that was wrong with it.
	Problem string `json:"problem,omitempty"`
}

// owner names a set of this machine's bookmarks, since machines can share a store.
func owner(set string) string {
	host, _ := os.Hostname() // without a name, it has the nameless set
	return fmt.Sprint(set, "@", host)
}

// filesSet has a number, which a release raises when it reads more from the same files.
const filesSet = "files.1"

func loadBookmarks(ctx context.Context, s store.Store) (map[string]bookmark, error) {
	marks := map[string]bookmark{}
	bookmarker, ok := s.(store.Bookmarker)
	if !ok {
		return marks, nil
	}
	stored, err := bookmarker.Bookmarks(ctx, owner(filesSet))
	for path, data := range stored {
		var mark bookmark
		if json.Unmarshal(data, &mark) == nil { // else the file is read again
			marks[path] = mark
		}
	}
	return marks, err
}

func abandoned(modified time.Time) bool { return time.Since(modified) > abandonedAfter }

// covers reports whether reading the file now would give nothing new.
func (b *bookmark) covers(info fs.FileInfo) bool {
	return b.Size == info.Size() && b.Modified.Equal(info.ModTime()) && b.Finished == abandoned(info.ModTime())
}
