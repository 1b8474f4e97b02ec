package viewer

import (
	"fmt"
	"html"
	"regexp"
	"slices"
	"strings"
)

// An element is a node of a tree that is not text. A text node is a string.
type element struct {
	Tag      string `json:"tag"`
	Children []any  `json:"children,omitempty"`
	Href     string `json:"href,omitempty"`
	Title    string `json:"title,omitempty"`
	Class    string `json:"class,omitempty"`
	Start    *int   `json:"start,omitempty"`
}

func tag(name, class string, children ...any) element {
	return element{Tag: name, Class: class, Children: children}
}

func (e *element) add(children ...any) { e.Children = append(e.Children, children...) }

// directed are the elements that each have the direction of their own text.
var directed = []string{"h1", "h3", "h4", "h5", "h6", "p", "ol", "ul", "blockquote", "table"}

// writeHTML writes e as markup, in which a string is only ever text.
func (e *element) writeHTML(out *strings.Builder) {
	out.WriteString("<" + e.Tag)
	for _, attribute := range [][2]string{{"class", e.Class}, {"href", e.Href}, {"title", e.Title}} {
		if attribute[1] != "" {
			fmt.Fprintf(out, ` %s="%s"`, attribute[0], escape(attribute[1]))
		}
	}
	if e.Start != nil {
		fmt.Fprintf(out, ` start="%d"`, *e.Start)
	}
	if slices.Contains(directed, e.Tag) {
		out.WriteString(` dir="auto"`)
	}
	out.WriteString(">")
	if e.Tag == "br" || e.Tag == "hr" {
		return
	}
	for _, child := range e.Children {
		switch child := child.(type) {
		case string:
			out.WriteString(escape(child))
		case element:
			child.writeHTML(out)
		}
	}
	out.WriteString("</" + e.Tag + ">")
}

// controls are those that assets/text.js spells out: they reorder text, or a page hides them.
var controls = regexp.MustCompile(`[^\P{Cc}\t\n\r]|[\x{202a}-\x{202e}\x{2066}-\x{2069}]`)

func escape(text string) string {
	return controls.ReplaceAllStringFunc(html.EscapeString(text), func(control string) string {
		return fmt.Sprintf("⟨%U⟩", []rune(control)[0])
	})
}
