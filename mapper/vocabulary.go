package mapper

import (
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/steno/steno/internal/codex"
	"github.com/steno/steno/internal/jsontext/lenient"
)

var rawParts = map[string]reflect.Type{
	"inputPart":       reflect.TypeFor[inputPart](),
	"itemHead":        reflect.TypeFor[itemHead](),
	"webSearchAction": reflect.TypeFor[webSearchAction](),
}

// Vocabulary lists the rows of all tables, by sort and name.
func Vocabulary() (rows []codex.Row) {
	for _, name := range slices.Sorted(maps.Keys(notifications)) {
		rule := notifications[name]
		rows = append(rows, codex.Row{Sort: codex.Notification, Name: name, Ignored: rule.ignored, Reads: shapeOf(rule.reads, "", name)})
	}
	for _, name := range slices.Sorted(maps.Keys(items)) {
		reads := shapeOf(items[name].reads, "", name)
		maps.Copy(reads.Members, shapeOf(reflect.TypeFor[itemHead](), "", name).Members)
		rows = append(rows, codex.Row{Sort: codex.Item, Name: name, Reads: reads})
	}
	for _, name := range slices.Sorted(maps.Keys(serverRequests)) {
		rule := serverRequests[name]
		rows = append(rows, codex.Row{
			Sort: codex.ServerRequest, Name: name, Ignored: rule.ignored,
			Reads: shapeOf(rule.reads, "", name), Result: shapeOf(reflect.TypeFor[askAnswer](), "", name),
		})
	}
	for _, name := range slices.Sorted(maps.Keys(clientRequests)) {
		rule := clientRequests[name]
		rows = append(rows, codex.Row{Sort: codex.ClientRequest, Name: name, Reads: shapeOf(rule.params, "", name), Result: shapeOf(rule.result, "", name)})
	}
	return rows
}

// Frame is what the mapper reads of any message from the server.
func Frame() codex.Shape { return shapeOf(reflect.TypeFor[message](), "", "") }

func shapeOf(t reflect.Type, tag reflect.StructTag, method string) codex.Shape {
	switch {
	case t == nil:
		return codex.Shape{}
	case t == reflect.TypeFor[lenient.Raw]() && tag.Get("as") != "":
		shape := shapeOf(rawParts[tag.Get("as")], "", method)
		shape.Variant = tag.Get("variant")
		return shape
	case t == reflect.TypeFor[lenient.Raw]():
		return codex.Shape{Type: tag.Get("type")}
	}
	switch t.Kind() {
	case reflect.Pointer:
		return shapeOf(t.Elem(), tag, method)
	case reflect.Slice:
		return codex.Shape{Type: "array", Element: new(shapeOf(t.Elem(), tag, method))}
	case reflect.String:
		return codex.Shape{Type: "string", Values: tagList(tag, "values")}
	case reflect.Bool:
		return codex.Shape{Type: "boolean"}
	case reflect.Int64:
		return codex.Shape{Type: "integer"}
	}
	shape := codex.Shape{Type: "object", Members: map[string]codex.Shape{}}
	for _, f := range lenient.Fields(t) {
		if only := tagList(f.Tag, "only"); only == nil || slices.Contains(only, method) {
			shape.Members[f.Name] = shapeOf(f.Type, f.Tag, method)
		}
	}
	return shape
}

func tagList(tag reflect.StructTag, key string) []string {
	if list := tag.Get(key); list != "" {
		return strings.Split(list, ",")
	}
	return nil
}
