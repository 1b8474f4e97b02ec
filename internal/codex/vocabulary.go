package codex

// A Sort names one of the mapper's tables.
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
