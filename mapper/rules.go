package mapper

import (
	"reflect"
	"slices"

	"github.com/steno/steno/internal/jsontext"
	"github.com/steno/steno/internal/jsontext/lenient"
)

// A notificationRule has a handler and what it reads, or the reason for having none.
type notificationRule struct {
	reads   reflect.Type
	handle  func(m *Mapper, method string, params lenient.Raw)
	delta   bool
	ignored string
}

func on[T any](handle func(*Mapper, *T)) notificationRule {
	return notificationRule{reads: reflect.TypeFor[T](), handle: func(m *Mapper, method string, params lenient.Raw) {
		handle(m, decoded[T](m, method, params))
	}}
}

func streamed(l lane) notificationRule {
	return notificationRule{reads: reflect.TypeFor[delta](), handle: l.handle, delta: true}
}

func (r notificationRule) asDelta() notificationRule {
	r.delta = true
	return r
}

func ignore(reason string) notificationRule { return notificationRule{ignored: reason} }

// An itemRule maps one item type. open, if set, runs when the item is first
// seen, started or not. complete runs when it is finished, by Codex or by steno.
type itemRule struct {
	reads          reflect.Type
	role           role
	open, complete itemFunc
}

type itemFunc func(m *Mapper, it *item, content any)

func onItem[T any](open itemFunc, complete func(*Mapper, *item, *T)) *itemRule {
	return &itemRule{reads: reflect.TypeFor[T](), open: open, complete: func(m *Mapper, it *item, content any) {
		complete(m, it, content.(*T))
	}}
}

func (r *itemRule) as(role role) *itemRule {
	r.role = role
	return r
}

// An askRule maps a request from the server, or has the reason for not doing so.
type askRule struct {
	reads   reflect.Type
	ask     func(m *Mapper, method string, params lenient.Raw) *ask
	ignored string
}

func asks[T any](describe func(*T) *ask) askRule {
	return askRule{reads: reflect.TypeFor[T](), ask: func(m *Mapper, method string, params lenient.Raw) *ask {
		return describe(decoded[T](m, method, params))
	}}
}

// A callRule maps a request of the client's once it has succeeded.
type callRule struct {
	params, result reflect.Type
	handle         func(m *Mapper, method string, params, result lenient.Raw)
}

// A nullReader is params in which a null member means something else than none.
type nullReader interface{ readNulls(params lenient.Raw) }

func onResult[P, R any](handle func(*Mapper, *P, *R)) callRule {
	return callRule{reflect.TypeFor[P](), reflect.TypeFor[R](), func(m *Mapper, method string, params, result lenient.Raw) {
		p := decoded[P](m, method, params)
		if r, ok := any(p).(nullReader); ok && params.IsObject() {
			r.readNulls(params)
		}
		handle(m, p, decoded[R](m, method, result))
	}}
}

// keep copies the members of params that the rule reads.
func (r callRule) keep(params lenient.Raw) lenient.Raw {
	var kept jsontext.Object
	fields := lenient.Fields(r.params)
	for name, value := range params.Members() {
		if slices.ContainsFunc(fields, func(f lenient.Field) bool { return f.Name == name }) {
			kept = kept.Value(name, string(value))
		}
	}
	return lenient.Raw(kept.String())
}

func decoded[T any](m *Mapper, where string, raw lenient.Raw) *T {
	v := new(T)
	m.decode(where, raw, v)
	return v
}
