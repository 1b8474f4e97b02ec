package schema

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// A node is a JSON Schema, in the document that its references point into.
type node struct {
	doc   *document
	value any
}

func (d *document) resolve(ref string) (node, bool) {
	path, ok := strings.CutPrefix(ref, "#/")
	value := d.root
	for step := range strings.SplitSeq(path, "/") {
		object, _ := value.(map[string]any)
		value = object[step]
	}
	return node{d, value}, ok && value != nil
}

// A form is one of the things that a schema allows, with no reference or choice
// left at its top.
type form struct {
	types    []string // nil for any
	values   []string // likewise
	members  map[string]node
	required []string
	element  node
}

// maxForms is far above what Codex has, and keeps a broken schema from using up memory.
const maxForms = 1 << 14

// forms lists what n allows, other than null. via is the references that led to it.
func (n node) forms(via ...string) []form {
	keywords, ok := n.value.(map[string]any)
	switch {
	case n.value == false:
		return nil
	case !ok:
		return []form{{}}
	}
	forms := n.own(keywords)
	both := func(others []form) {
		if len(forms)*len(others) > maxForms {
			n.doc.folder.fail(fmt.Errorf("%s: a definition has over %d variants", n.doc.name, maxForms))
			others = nil
		}
		forms = intersect(forms, others)
	}
	if ref, ok := keywords["$ref"].(string); ok {
		target, found := n.doc.resolve(ref)
		if !found || slices.Contains(via, ref) {
			n.doc.folder.fail(fmt.Errorf("%s: the reference %q leads to no definition", n.doc.name, ref))
			return nil
		}
		both(target.forms(append(slices.Clip(via), ref)...))
	}
	parts, _ := keywords["allOf"].([]any)
	for _, part := range parts {
		both(node{n.doc, part}.forms(via...))
	}
	for _, keyword := range []string{"anyOf", "oneOf"} {
		if choices, ok := keywords[keyword].([]any); ok {
			var union []form
			for _, choice := range choices {
				union = append(union, node{n.doc, choice}.forms(via...)...)
			}
			both(union)
		}
	}
	return forms
}

// own returns the form that n's own keywords give, or none if that is only null.
func (n node) own(keywords map[string]any) []form {
	f := form{types: texts(keywords["type"]), members: map[string]node{}}
	if f.types != nil {
		f.types = slices.DeleteFunc(f.types, func(t string) bool { return t == "null" })
		if len(f.types) == 0 {
			return nil
		}
	}
	f.values = append(texts(keywords["enum"]), texts(keywords["const"])...)
	f.required = texts(keywords["required"])
	properties, _ := keywords["properties"].(map[string]any)
	for name, value := range properties {
		f.members[name] = node{n.doc, value}
	}
	f.element = node{n.doc, keywords["items"]}
	return []form{f}
}

// intersect pairs each of as with each of bs. Where both say something of one
// keyword or member, the one from bs is the more specific in what Codex generates.
func intersect(as, bs []form) (forms []form) {
	for _, a := range as {
		for _, b := range bs {
			if b.types == nil {
				b.types = a.types
			}
			if b.values == nil {
				b.values = a.values
			}
			if b.element.value == nil {
				b.element = a.element
			}
			members := map[string]node{}
			maps.Copy(members, a.members)
			maps.Copy(members, b.members)
			b.members = members
			b.required = slices.Concat(a.required, b.required)
			forms = append(forms, b)
		}
	}
	return forms
}

// texts returns a string, or the strings of an array.
func texts(value any) (list []string) {
	switch value := value.(type) {
	case string:
		return []string{value}
	case []any:
		for _, element := range value {
			list = append(list, texts(element)...)
		}
	}
	return list
}

// member returns what the member name may be in any of forms, and whether one has it.
func member(forms []form, name string) (values []form, found bool) {
	for _, f := range forms {
		if n, ok := f.members[name]; ok {
			values = append(values, n.forms()...)
			found = true
		}
	}
	return values, found
}

// variants sorts forms by the value of their member tag.
func variants(forms []form, tag string) map[string][]form {
	sorted := map[string][]form{}
	for _, f := range forms {
		tags, _ := member([]form{f}, tag)
		for _, t := range tags {
			for _, value := range t.values {
				sorted[value] = append(sorted[value], f)
			}
		}
	}
	return sorted
}
