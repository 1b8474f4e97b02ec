package jsontext

// An Object builds a JSON object, member by member. The zero value is empty.
type Object []byte

func (o Object) name(name string) Object {
	separator := byte(',')
	if len(o) == 0 {
		separator = '{'
	}
	return append(AppendQuote(append(o, separator), name), ':')
}

// Text adds a string.
func (o Object) Text(name, value string) Object { return AppendQuote(o.name(name), value) }

// TextIfSet adds a string, unless it is empty.
func (o Object) TextIfSet(name, value string) Object {
	if value == "" {
		return o
	}
	return o.Text(name, value)
}

// Texts adds an array of strings.
func (o Object) Texts(name string, values []string) Object {
	o = append(o.name(name), '[')
	for i, value := range values {
		if i > 0 {
			o = append(o, ',')
		}
		o = AppendQuote(o, value)
	}
	return append(o, ']')
}

// Value adds valid JSON, compacted, unless it is empty.
func (o Object) Value(name, value string) Object {
	if value == "" {
		return o
	}
	return AppendCompact(o.name(name), value)
}

// String returns the finished object.
func (o Object) String() string {
	if len(o) == 0 {
		return "{}"
	}
	return string(o) + "}"
}
