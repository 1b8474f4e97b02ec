package capture

import (
	"bufio"
	"bytes"
	"io"
)

// Peek returns the first line of a file's text, as far as it can be read, and leaves the file
// whole. For a reader of another agent's captures, it also returns all of that text, which may
// be read in place of the file.
func Peek(f *File) (first []byte, text io.Reader) {
	const longest = 1 << 20
	source := &recorded{Reader: f.Reader}
	defer func() {
		f.Reader = io.MultiReader(bytes.NewReader(source.seen), f.Reader)
		source.done = true
	}()
	decoded, err := decode(source)
	if err != nil {
		return nil, nil
	}
	in := bufio.NewReaderSize(decoded, longest)
	first, _ = in.ReadSlice('\n') // whoever reads on meets the error again
	first = bytes.Clone(first)
	return first, io.MultiReader(bytes.NewReader(first), in)
}

// A recorded keeps what is read of it, until it is done.
type recorded struct {
	io.Reader
	seen []byte
	done bool
}

func (r *recorded) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	if !r.done {
		r.seen = append(r.seen, p[:n]...)
	}
	return n, err
}
