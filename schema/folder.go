package schema

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
)

// bundleFile holds every definition. Codex also writes each to a file of its own.
const bundleFile = "codex_app_server_protocol.schemas.json"

// A folder finds definitions by name. It keeps the first error, after which it
// finds what it can.
type folder struct {
	fsys       fs.FS
	bundleOnly bool
	files      map[string]*document // nil for a file that is not there
	err        error
}

type document struct {
	folder *folder
	name   string
	root   any
}

func (f *folder) fail(err error) {
	if f.err == nil {
		f.err = err
	}
}

func (f *folder) open(name string) *document {
	if doc, ok := f.files[name]; ok {
		return doc
	}
	f.files[name] = nil
	data, err := fs.ReadFile(f.fsys, name)
	if err != nil {
		if !errors.Is(err, fs.ErrNotExist) {
			f.fail(err)
		}
		return nil
	}
	doc := &document{folder: f, name: name}
	if err := json.Unmarshal(bytes.TrimPrefix(data, []byte("\uFEFF")), &doc.root); err != nil {
		f.fail(fmt.Errorf("%s is not JSON: %w", name, err))
		return nil
	}
	f.files[name] = doc
	return doc
}

func (f *folder) definition(name string) (node, bool) {
	for _, version := range []string{"", "v2/"} {
		if !f.bundleOnly {
			if doc := f.open(version + name + ".json"); doc != nil {
				return node{doc, doc.root}, true
			}
		}
		if doc := f.open(bundleFile); doc != nil {
			if n, ok := doc.resolve("#/definitions/" + version + name); ok {
				return n, true
			}
		}
	}
	return node{}, false
}
