package rollout

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/steno/steno/internal/capture"
	"github.com/steno/steno/internal/jsontext/lenient"
)

// namesFile is where a Codex home keeps its threads' names. Each renaming adds a row.
const namesFile = "session_index.jsonl"

type threadName struct {
	ID        string `json:"id"`
	Name      string `json:"thread_name"`
	UpdatedAt string `json:"updated_at"`
}

// nameOf returns the last name of a thread whose rollout is at path. bad is told of
// what cannot be read, the first time that the names are.
func (x *Index) nameOf(thread, path string, bad func(error)) threadName {
	folders, inHome := foldersOf(path)
	home := folders[0]
	if inHome {
		home = filepath.Dir(home)
	}
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.names[home] == nil {
		if x.names == nil {
			x.names = map[string]map[string]threadName{}
		}
		x.names[home] = readNames(filepath.Join(home, namesFile), bad)
	}
	return x.names[home][thread]
}

func readNames(path string, bad func(error)) map[string]threadName {
	names := map[string]threadName{}
	if !isRegular(path) {
		return names
	}
	err := withFile(path, func(f *os.File) error {
		objects, err := capture.NewObjects(f, `{"id":"`)
		if err != nil {
			return err
		}
		var torn error // of the row before; if it is the last, Codex may be writing the rest
		for {
			o, err := objects.Next()
			if err != nil {
				return err
			}
			if torn != nil {
				bad(torn)
				torn = nil
			}
			switch err := o.Validate(); {
			case err == nil:
				var name threadName
				lenient.Decode(lenient.Raw(o.Text), &name)
				names[name.ID] = name
			case o.CutShort():
				torn = fmt.Errorf("%s:%d: %w", path, o.Line, err)
			default:
				bad(fmt.Errorf("%s:%d: %w", path, o.Line, err))
			}
		}
	})
	if !errors.Is(err, io.EOF) {
		bad(err)
	}
	return names
}

// entitle passes on the thread's name, if it has one.
func (th *thread) entitle() {
	shelf := th.rd.shelf
	if shelf == nil {
		return
	}
	name := shelf.index.nameOf(th.id, shelf.near, th.rd.report)
	if name.Name != "" {
		th.send("thread/name/updated", th.in("").text("threadName", name.Name), cmp.Or(parseTime(name.UpdatedAt), th.now))
	}
}
