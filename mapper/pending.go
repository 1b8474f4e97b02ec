package mapper

import (
	"slices"

	"github.com/steno/steno/internal/jsontext/lenient"
)

// maxPending bounds the requests that wait for an answer, in each direction.
const maxPending = 4096

// pending holds requests by their id, and forgets the oldest when it is full.
// Few are ever open at once, so it is a list.
type pending[T any] struct {
	ids    []string
	values []T
}

// put adds a request, and reports whether an older one had to go.
func (p *pending[T]) put(id lenient.Raw, v T) (evicted bool) {
	p.take(id)
	evicted = len(p.ids) == maxPending
	if evicted {
		p.remove(0)
	}
	p.ids = append(p.ids, id.JSON())
	p.values = append(p.values, v)
	return evicted
}

func (p *pending[T]) get(id lenient.Raw) (v T, ok bool) {
	if i := slices.Index(p.ids, string(id)); i >= 0 {
		return p.values[i], true
	}
	return v, false
}

func (p *pending[T]) take(id lenient.Raw) (v T, ok bool) {
	if i := slices.Index(p.ids, string(id)); i >= 0 {
		v = p.values[i]
		ok = true
		p.remove(i)
	}
	return v, ok
}

func (p *pending[T]) remove(i int) {
	p.ids = slices.Delete(p.ids, i, i+1)
	p.values = slices.Delete(p.values, i, i+1)
}

// drain empties p and returns what it held, oldest first.
func (p *pending[T]) drain() []T {
	values := p.values
	*p = pending[T]{}
	return values
}
