package capture

import (
	"bytes"
	"io"
)

// Peek returns the first JSON object of a file, however that was saved, or nil. It leaves the
// file whole, so whoever reads it meets any error again.
func Peek(f *File) []byte {
	const longest = 4 << 20
	var seen bytes.Buffer
	head := io.TeeReader(io.LimitReader(f.Reader, longest), &seen)
	f.Reader = io.MultiReader(&seen, f.Reader)
	objects, err := NewObjects(head, `{"`)
	if err != nil {
		return nil
	}
	defer objects.Close()
	object, err := objects.Next()
	for err == nil && object.Prose() {
		object, err = objects.Next()
	}
	return []byte(object.Text)
}
