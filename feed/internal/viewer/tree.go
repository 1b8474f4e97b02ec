package viewer

import (
	"bufio"
	"cmp"
	"html"
	"net/url"
	"strconv"
	"strings"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	gfm "github.com/yuin/goldmark/extension/ast"
	markup "github.com/yuin/goldmark/renderer/html"
	"github.com/yuin/goldmark/text"
)

const (
	// maxDepth is the deepest nesting that is shown as such.
	maxDepth = 64
	// maxLinkGrowth is how many times its own length a text's addresses may take.
	maxLinkGrowth = 8
)

var parser = goldmark.New(goldmark.WithExtensions(extension.GFM)).Parser()

// tags names the nodes that need nothing but their children.
var tags = map[ast.NodeKind]string{
	ast.KindParagraph:     "p",
	ast.KindBlockquote:    "blockquote",
	ast.KindListItem:      "li",
	ast.KindThematicBreak: "hr",
	gfm.KindStrikethrough: "del",
	gfm.KindTable:         "table",
	gfm.KindTableHeader:   "tr",
	gfm.KindTableRow:      "tr",
}

// tree parses Markdown. What is too long or too deep, or would make a tree out of
// all proportion to its text, comes back as it is written.
func tree(markdown string) []any {
	if len(markdown) <= maxText && mostCells(markdown) <= len(markdown) {
		b := builder{source: []byte(markdown), linkRoom: maxLinkGrowth * len(markdown)}
		if nodes := b.children(parser.Parse(text.NewReader(b.source))); !b.refused {
			return nodes
		}
	}
	return []any{element{Tag: "p", Class: "plain", Children: []any{markdown}}}
}

// mostCells bounds the cells of a text's tables, whose short rows the parser fills
// up to the width of the line of dashes.
func mostCells(markdown string) (cells int) {
	width := 0
	for line := range strings.Lines(markdown) {
		if strings.Trim(line, " \t\r\n") == "" {
			width = 0
		} else if strings.Contains(line, "-") && strings.Trim(line, "|-:> \t\v\f\r\n") == "" {
			width = max(width, strings.Count(line, "|"))
		}
		cells += width
	}
	return cells
}

type builder struct {
	source   []byte
	depth    int
	linkRoom int // bytes left for addresses
	refused  bool
}

func (b *builder) children(parent ast.Node) []any {
	nodes := []any{}
	b.depth++
	b.refused = b.refused || b.depth > maxDepth
	for n := parent.FirstChild(); n != nil && !b.refused; n = n.NextSibling() {
		nodes = append(nodes, b.nodes(n)...)
	}
	b.depth--
	return nodes
}

// address charges for a link's destination, which many links can share by reference.
func (b *builder) address(destination []byte) string {
	b.linkRoom -= len(destination)
	b.refused = b.refused || b.linkRoom < 0
	return unescape(destination)
}

func (b *builder) nodes(node ast.Node) []any {
	e := element{Tag: tags[node.Kind()], Children: b.children(node)}
	switch n := node.(type) {
	case *ast.Text:
		if n.IsRaw() {
			return []any{strings.ReplaceAll(string(n.Value(b.source)), "\n", " ")}
		}
		// A model that breaks a line means it, as people do in a chat.
		if n.SoftLineBreak() || n.HardLineBreak() {
			return []any{unescape(n.Value(b.source)), element{Tag: "br"}}
		}
		return []any{unescape(n.Value(b.source))}
	case *ast.String:
		return []any{string(n.Value)}
	case *ast.RawHTML:
		return []any{string(n.Segments.Value(b.source))}
	case *ast.HTMLBlock:
		raw := string(n.Lines().Value(b.source))
		if n.HasClosure() {
			raw += string(n.ClosureLine.Value(b.source))
		}
		e = element{Tag: "p", Class: "plain", Children: []any{strings.TrimRight(raw, "\n")}}
	case *ast.CodeBlock, *ast.FencedCodeBlock:
		e = element{Tag: "pre", Children: []any{string(n.Lines().Value(b.source))}}
	case *ast.CodeSpan:
		e.Tag = "code"
	case *ast.Heading:
		e.Tag = "h" + strconv.Itoa(min(n.Level+2, 6)) // under the thread's and the turn's
	case *ast.Emphasis:
		e.Tag = "em"
		if n.Level > 1 {
			e.Tag = "strong"
		}
	case *ast.List:
		e.Tag = "ul"
		if n.IsOrdered() {
			e.Tag = "ol"
			e.Start = &n.Start
		}
	case *ast.Link:
		e = link(b.address(n.Destination), e.Children)
	case *ast.Image:
		e = link(b.address(n.Destination), append([]any{"Image: "}, e.Children...))
	case *ast.AutoLink:
		to := string(n.URL(b.source))
		if n.AutoLinkType == ast.AutoLinkEmail && !strings.HasPrefix(to, "mailto:") {
			to = "mailto:" + to
		}
		e = link(to, []any{string(n.Label(b.source))})
	case *gfm.TaskCheckBox:
		e.Tag = "span"
		e.Class = "box"
		if n.IsChecked {
			e.Class = "box completed"
		}
	case *gfm.TableCell:
		e.Tag = "td"
		e.Class = n.Alignment.String()
		if n.Parent().Kind() == gfm.KindTableHeader {
			e.Tag = "th"
		}
	}
	if e.Tag == "" {
		return e.Children
	}
	return []any{e}
}

// link leads only to the web or to mail. Anything else, such as the path of a
// file, is a label that tells where it pointed.
func link(to string, label []any) element {
	if len(label) == 0 {
		label = []any{to}
	}
	u, err := url.Parse(to)
	if err == nil && (u.Scheme == "mailto" || (u.Scheme == "http" || u.Scheme == "https") && u.Host != "") {
		return element{Tag: "a", Href: to, Title: to, Children: label}
	}
	return element{Tag: "span", Class: "reference", Title: cmp.Or(to, "no address"), Children: label}
}

// unescape resolves backslashes and entities. goldmark does both in one pass only
// on its way to HTML.
func unescape(source []byte) string {
	var out strings.Builder
	w := bufio.NewWriterSize(&out, 64)
	markup.DefaultWriter.Write(w, source)
	_ = w.Flush() // a strings.Builder never fails
	return html.UnescapeString(out.String())
}
