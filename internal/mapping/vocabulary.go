package mapping

import (
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/steno/steno/internal/lenient"
)

// A Sort names one of the tables.
type Sort string

// The sorts of [Row].
const (
	Notification  Sort = "notification"
	Item          Sort = "item type"
	ServerRequest Sort = "server request"
	ClientRequest Sort = "client request"
)

// A Row is a method or an item type that the mapper knows.
type Row struct {
	Sort Sort
	Name string
	// Ignored is the reason why it is not mapped, if it is not.
	Ignored string
	// Reads is what is read of its params, or of the item, and Result of the
	// result that answers a request.
	Reads, Result Shape
}

// A Shape is what the mapper needs of a JSON value. It comes from a Go type, and
// from these tags on a field of that type:
//
//	type:"T"      a Raw must have the JSON type T
//	as:"S"        a Raw is decoded again, into the struct S of rawParts
//	variant:"V"   that is done for the variant whose member "type" is V
//	values:"A,B"  a string is compared with A and B
//	only:"M,N"    only the methods M and N have the field
type Shape struct {
	// Type is a type of JSON Schema, or "" if any will do. Null always does.
	Type    string
	Variant string
	Values  []string
	Members map[string]Shape
	Element *Shape
}

var rawParts = map[string]reflect.Type{
	"inputPart":       reflect.TypeFor[inputPart](),
	"itemHead":        reflect.TypeFor[itemHead](),
	"webSearchAction": reflect.TypeFor[webSearchAction](),
}

// Vocabulary lists the rows of all tables, by sort and name.
func Vocabulary() (rows []Row) {
	for _, name := range slices.Sorted(maps.Keys(notifications)) {
		rule := notifications[name]
		rows = append(rows, Row{Sort: Notification, Name: name, Ignored: rule.ignored, Reads: shapeOf(rule.reads, "", name)})
	}
	for _, name := range slices.Sorted(maps.Keys(items)) {
		reads := shapeOf(items[name].reads, "", name)
		maps.Copy(reads.Members, shapeOf(reflect.TypeFor[itemHead](), "", name).Members)
		rows = append(rows, Row{Sort: Item, Name: name, Reads: reads})
	}
	for _, name := range slices.Sorted(maps.Keys(serverRequests)) {
		rule := serverRequests[name]
		rows = append(rows, Row{
			Sort: ServerRequest, Name: name, Ignored: rule.ignored,
			Reads: shapeOf(rule.reads, "", name), Result: shapeOf(reflect.TypeFor[askAnswer](), "", name),
		})
	}
	for _, name := range slices.Sorted(maps.Keys(clientRequests)) {
		rule := clientRequests[name]
		rows = append(rows, Row{Sort: ClientRequest, Name: name, Reads: shapeOf(rule.params, "", name), Result: shapeOf(rule.result, "", name)})
	}
	return rows
}

// Frame is what the mapper reads of any message from the server.
func Frame() Shape { return shapeOf(reflect.TypeFor[message](), "", "") }

func shapeOf(t reflect.Type, tag reflect.StructTag, method string) Shape {
	switch {
	case t == nil:
		return Shape{}
	case t == reflect.TypeFor[lenient.Raw]() && tag.Get("as") != "":
		shape := shapeOf(rawParts[tag.Get("as")], "", method)
		shape.Variant = tag.Get("variant")
		return shape
	case t == reflect.TypeFor[lenient.Raw]():
		return Shape{Type: tag.Get("type")}
	}
	switch t.Kind() {
	case reflect.Pointer:
		return shapeOf(t.Elem(), tag, method)
	case reflect.Slice:
		return Shape{Type: "array", Element: new(shapeOf(t.Elem(), tag, method))}
	case reflect.String:
		return Shape{Type: "string", Values: tagList(tag, "values")}
	case reflect.Bool:
		return Shape{Type: "boolean"}
	case reflect.Int64:
		return Shape{Type: "integer"}
	}
	shape := Shape{Type: "object", Members: map[string]Shape{}}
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
