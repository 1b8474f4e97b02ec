package schema

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/steno/steno/internal/codex"
)

// compare holds what the mapper wants of a value against what it may be. Every
// form must have the right type, and a member must be in at least one.
func (c *checker) compare(at Finding, want codex.Shape, forms []form) {
	if sent := at.Kind == string(codex.ClientRequest) && strings.HasPrefix(at.Field, "params"); sent {
		forms = taking(want.Type, forms)
	}
	if got := otherType(want.Type, forms); got != "" {
		at.addTo(&c.report.Breaking, "retyped from "+want.Type+" to "+got)
		return
	}
	if want.Variant != "" {
		forms = variants(forms, "type")[want.Variant]
		if forms == nil {
			at.Value = want.Variant
			c.missing(at.member("type"))
			return
		}
	}
	for _, value := range want.Values {
		if !slices.ContainsFunc(forms, func(f form) bool { return f.values == nil || slices.Contains(f.values, value) }) {
			at := at
			at.Value = value
			c.missing(at)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(want.Members)) {
		c.compareMember(at, name, want.Members[name], forms)
	}
	if want.Element != nil {
		var elements []form
		for _, f := range forms {
			elements = append(elements, f.element.forms()...)
		}
		at.Field += "[]"
		c.compare(at, *want.Element, elements)
	}
}

func (c *checker) compareMember(at Finding, name string, want codex.Shape, parents []form) {
	if forms, ok := member(parents, name); ok {
		c.compare(at.member(name), want, forms)
	} else {
		c.missing(at.member(name))
	}
}

func (c *checker) compareNamed(at Finding, want codex.Shape, definition string) {
	if n, ok := c.definition(definition); ok {
		c.compare(at, want, n.forms())
	} else {
		at.addTo(&c.report.Breaking, "its definition "+definition+" is removed or renamed")
	}
}

// taking narrows forms to those of the type want, if there are any: it does no harm
// that Codex takes other types besides the one that steno sends.
func taking(want string, forms []form) []form {
	var narrowed []form
	for _, f := range forms {
		if slices.Contains(f.types, want) {
			f.types = []string{want}
			narrowed = append(narrowed, f)
		}
	}
	if narrowed == nil {
		return forms
	}
	return narrowed
}

// otherType names what forms allow if that is not just the type want, else "".
func otherType(want string, forms []form) string {
	if want == "" {
		return ""
	}
	var types []string
	for _, f := range forms {
		if f.types == nil {
			return "any type"
		}
		types = append(types, f.types...)
	}
	slices.Sort(types)
	if got := strings.Join(slices.Compact(types), " or "); got != want {
		return cmp.Or(got, "null")
	}
	return ""
}
