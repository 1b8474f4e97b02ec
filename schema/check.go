package schema

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/steno/steno/internal/codex"
	"github.com/steno/steno/mapper"
)

// ErrNoSchema is wrapped by the error for a folder without Codex's protocol schema.
var ErrNoSchema = errors.New("no schema of Codex's app-server protocol")

// Check reports on the schema in fsys, a folder that "codex app-server
// generate-json-schema" wrote, with or without --experimental. The file
// codex_app_server_protocol.schemas.json is enough, and so are the others without it.
// An error means that there is no verdict.
func Check(fsys fs.FS) (*Report, error) { return check(fsys, false) }

func check(fsys fs.FS, knownExperimental bool) (*Report, error) {
	c := &checker{
		folder:       &folder{fsys: fsys, files: map[string]*document{}},
		report:       &Report{Breaking: []Finding{}, New: []Finding{}, Unchecked: []Finding{}},
		experimental: knownExperimental,
	}
	c.run()
	// A definition may be there twice, and a change to either copy counts.
	c.bundleOnly = true
	if c.open(bundleFile) != nil {
		c.run()
	}
	if c.err != nil {
		return nil, c.err
	}
	return c.report, nil
}

type checker struct {
	*folder
	report            *Report
	old, experimental bool
}

func (c *checker) run() {
	notifications := c.union("ServerNotification")
	tables := map[codex.Sort]map[string][]form{
		codex.Notification:  variants(notifications, "method"),
		codex.ServerRequest: variants(c.union("ServerRequest"), "method"),
		codex.ClientRequest: variants(c.union("ClientRequest"), "method"),
	}
	var items []form
	for _, method := range []string{"item/started", "item/completed"} {
		params, _ := member(tables[codex.Notification][method], "params")
		item, _ := member(params, "item")
		items = append(items, item...)
	}
	tables[codex.Item] = variants(items, "type")
	c.old = tables[codex.ClientRequest][onlyInOld] != nil
	c.experimental = c.experimental || tables[codex.ClientRequest][onlyInExperimental] != nil

	frame := mapper.Frame()
	delete(frame.Members, "id") // a notification has neither of these
	delete(frame.Members, "result")
	c.compare(Finding{Kind: "frame", Name: "ServerNotification"}, frame, notifications)

	c.client(tables[codex.ClientRequest], tables[codex.Notification])
	for _, row := range mapper.Vocabulary() {
		if row.Ignored == "" {
			c.row(row, tables[row.Sort][row.Name])
		}
		delete(tables[row.Sort], row.Name)
	}
	for _, news := range []struct {
		sort    codex.Sort
		problem string
	}{
		{codex.Item, "new; steno keeps it as a tool call"},
		{codex.Notification, "new; steno leaves it out"},
		{codex.ServerRequest, "new; steno leaves it out"},
	} {
		for _, name := range slices.Sorted(maps.Keys(tables[news.sort])) {
			Finding{Kind: string(news.sort), Name: name}.addTo(&c.report.New, news.problem)
		}
	}
}

// union returns the messages that one of the protocol's top definitions lists.
func (c *checker) union(name string) []form {
	n, ok := c.definition(name)
	if !ok {
		c.fail(fmt.Errorf("%w: found neither %s.json nor its definition in %s", ErrNoSchema, name, bundleFile))
		return nil
	}
	forms := n.forms()
	if len(variants(forms, "method")) == 0 {
		c.fail(fmt.Errorf("%w: %s in %s lists no method", ErrNoSchema, name, n.doc.name))
	}
	return forms
}

// row checks a mapped row against the forms that the schema has under its name.
func (c *checker) row(row codex.Row, forms []form) {
	at := Finding{Kind: string(row.Sort), Name: row.Name}
	switch {
	case forms == nil && unlisted[row.Name] != "":
		c.compareNamed(at.member("params"), row.Reads, unlisted[row.Name])
	case forms == nil:
		c.missing(at)
	case row.Sort == codex.Item:
		c.compare(at, row.Reads, forms)
	default:
		if len(row.Reads.Members) > 0 {
			c.compareMember(at, "params", row.Reads, forms)
		}
		if len(row.Result.Members) > 0 {
			c.compareNamed(at.member("result"), row.Result, resultName(forms[0]))
		}
	}
}

// resultName names the definition of a request's result. Nothing but its name
// ties it to the request: XParams is answered by XResponse.
func resultName(request form) string {
	params, _ := request.members["params"].value.(map[string]any)
	ref, _ := params["$ref"].(string)
	return strings.TrimSuffix(path.Base(ref), "Params") + "Response"
}

func (c *checker) missing(at Finding) {
	switch why := excuses[at.subject()]; {
	case why == retired, why == added && c.old, why == experimental && !c.experimental,
		why == stabilized && c.old && !c.experimental:
		at.addTo(&c.report.Unchecked, string(why))
	default:
		at.addTo(&c.report.Breaking, "removed or renamed")
	}
}
