package rollout

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/steno/steno/internal/capture"
	"github.com/steno/steno/internal/codex/fact"
	"github.com/steno/steno/internal/jsontext/lenient"
)

// namesFile is where a Codex home keeps its threads' names. Each renaming adds a row.
const namesFile = "session_index.jsonl"

type threadName struct {
	ID        string `json:"id"`
	Name      string `json:"thread_name"`
	UpdatedAt string `json:"updated_at"`
}

// A nameList is one reading of a home's names.
type nameList struct {
	size, modified int64
	byThread       map[string]threadName
}

// nameOf returns the last name of a thread whose rollout is at path. bad is told of
// what cannot be read, whenever the names have changed.
func (x *Index) nameOf(thread, path string, bad func(error)) threadName {
	folders, inHome := foldersOf(path)
	home := folders[0]
	if inHome {
		home = filepath.Dir(home)
	}
	file := filepath.Join(home, namesFile)
	info, err := os.Stat(file)
	if err != nil || !info.Mode().IsRegular() {
		return threadName{}
	}
	x.mu.Lock()
	defer x.mu.Unlock()
	names := x.names[home]
	if names == nil || names.size != info.Size() || names.modified != info.ModTime().UnixNano() {
		if x.names == nil {
			x.names = map[string]*nameList{}
		}
		names = &nameList{info.Size(), info.ModTime().UnixNano(), readNames(file, bad)}
		x.names[home] = names
	}
	return names.byThread[thread]
}

func readNames(path string, bad func(error)) map[string]threadName {
	names := map[string]threadName{}
	err := withFile(path, func(f *os.File) error {
		objects, err := capture.NewObjects(f, `{"id":"`)
		if err != nil {
			return err
		}
		defer objects.Close()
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
	if files := th.reader.related; files != nil {
		name := files.index.nameOf(th.id, files.near, th.reader.report)
		th.title = name.Name
		th.renamed(&name)
	}
}

// renamed also takes the row that versions of early 2026 wrote into the rollout.
func (th *thread) renamed(name *threadName) {
	if name.Name != "" {
		th.apply(cmp.Or(parseTime(name.UpdatedAt), th.now), &fact.ThreadNamed{InThread: th.inThread(), Name: name.Name})
	}
}
