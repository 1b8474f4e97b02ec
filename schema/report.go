package schema

import "slices"

// A Report is how a schema differs from what steno expects. No list is nil.
type Report struct {
	// Breaking is what steno reads or sends, and the schema lacks or gives another type.
	// With any, transcripts may be incomplete.
	Breaking []Finding `json:"breaking"`
	// New is what the schema has and steno does not know. An item of a new type is
	// kept as a tool call; a new notification or server request is left out.
	New []Finding `json:"new"`
	// Unchecked is what steno reads, and a schema like this one is known to lack.
	Unchecked []Finding `json:"unchecked"`
}

// Safe reports whether nothing is breaking.
func (r *Report) Safe() bool { return len(r.Breaking) == 0 }

// A Finding is one difference.
type Finding struct {
	// Kind is "notification", "item type", "server request", "client request",
	// "client notification", or "frame" for the members around a notification.
	// Later releases may add kinds.
	Kind string `json:"kind"`
	// Name is the method or the item type.
	Name string `json:"name"`
	// Field is a path such as "params.turn.status" or "changes[].diff", or "" if
	// the finding is about the whole method or item type.
	Field string `json:"field,omitempty"`
	// Value is set if the finding is about one value of an enumeration.
	Value string `json:"value,omitempty"`
	// Text says what the matter is, for people.
	Text string `json:"text"`
}

// String returns the finding as one line.
func (f Finding) String() string { return f.Kind + " " + f.subject() + ": " + f.Text }

func (f Finding) subject() string {
	subject := f.Name
	if f.Field != "" {
		subject += " " + f.Field
	}
	if f.Value != "" {
		subject += "=" + f.Value
	}
	return subject
}

func (f Finding) member(name string) Finding {
	if f.Field != "" {
		f.Field += "."
	}
	f.Field += name
	return f
}

func (f Finding) addTo(list *[]Finding, problem string) {
	f.Text = problem
	if !slices.Contains(*list, f) {
		*list = append(*list, f)
	}
}
