package schema

import (
	"maps"
	"slices"
	"strings"

	"github.com/steno/steno/internal/codex"
)

// A call is what steno sends in a request of its own, and what it reads of the result
// besides what the mapper does. Each is a list of fields, as [shapeOf] takes it.
type call struct{ sends, reads string }

const (
	threadSettings = `model cwd approvalPolicy:any sandbox=read-only,workspace-write,danger-full-access `
	restored       = `approvalsReviewer runtimeWorkspaceRoots[] permissions config:object `
	loaded         = `thread.id model cwd `
	granted        = `approvalPolicy:any approvalsReviewer runtimeWorkspaceRoots[] activePermissionProfile.id
		sandbox.type=readOnly,workspaceWrite,dangerFullAccess sandbox.writableRoots[] sandbox.networkAccess:any
		sandbox.excludeSlashTmp:boolean sandbox.excludeTmpdirEnvVar:boolean `
	prompt = `threadId input:array clientUserMessageId `
	paging = `threadId sortDirection=desc limit:integer cursor `
)

// calls has every request that steno makes. A test fails for one in the code that is not here.
var calls = map[string]call{
	"initialize": {sends: `clientInfo.name clientInfo.version capabilities.experimentalApi:boolean capabilities.optOutNotificationMethods[]`},

	"thread/start":       {threadSettings + `experimentalRawEvents:boolean`, loaded},
	"thread/resume":      {threadSettings + restored + `threadId excludeTurns:boolean`, loaded + granted},
	"thread/fork":        {threadSettings + restored + `threadId`, loaded + granted},
	"thread/unsubscribe": {sends: `threadId`},
	"thread/read":        {`threadId`, `thread.path thread.historyMode=paginated thread.ephemeral:boolean thread.createdAt:integer thread.status.type=idle,active,notLoaded`},
	"thread/list":        {`sortKey=updated_at sourceKinds[] modelProviders[] cursor`, `nextCursor data[].id data[].updatedAt:integer`},
	"thread/loaded/list": {`limit:integer`, `data[]`},

	"turn/start":     {prompt, `turn.id`},
	"turn/steer":     {sends: prompt + `expectedTurnId`},
	"turn/interrupt": {sends: `threadId turnId`},
	"review/start":   {`threadId delivery=inline target.type=uncommittedChanges,custom target.instructions`, `turn.id`},

	"thread/turns/list": {paging + `itemsView=full,notLoaded`, `nextCursor data[].id data[].status=inProgress,interrupted
		data[].error:object data[].durationMs:integer data[].startedAt:integer data[].completedAt:integer data[].items[].type`},
	"thread/items/list": {paging, `nextCursor data[].turnId data[].item.type data[].startedAtMs:integer data[].completedAtMs:integer`},

	"thread/backgroundTerminals/list": {`threadId`, `data:array`},

	"fs/readFile":      {`path`, `dataBase64`},
	"fs/readDirectory": {`path`, `entries[].fileName entries[].isDirectory:boolean`},
}

// heard has the notifications that steer steno's client, and that the mapper leaves out.
var heard = map[string]string{
	"process/exited":        "processHandle",
	"thread/status/changed": `threadId status.type=idle,active,notLoaded,systemError`,
	"thread/unarchived":     `threadId`,
}

// shapeOf returns the object that has the fields. A field is a path, in which "[]" is an
// array's element. It is a string, unless ":TYPE" or ":any" follows; "=A,B" gives its values.
func shapeOf(fields string) codex.Shape {
	shape := codex.Shape{Type: "object"}
	for field := range strings.FieldsSeq(fields) {
		leaf := codex.Shape{Type: "string"}
		field, values, listed := strings.Cut(field, "=")
		if listed {
			leaf.Values = strings.Split(values, ",")
		}
		path, typ, typed := strings.Cut(field, ":")
		if typed {
			leaf.Type = strings.TrimPrefix(typ, "any")
		}
		shape = withField(shape, strings.Split(strings.ReplaceAll(path, "[]", ".[]"), "."), leaf)
	}
	return shape
}

func withField(shape codex.Shape, path []string, leaf codex.Shape) codex.Shape {
	switch {
	case len(path) == 0:
		return leaf
	case path[0] == "[]":
		if shape.Element == nil {
			shape = codex.Shape{Type: "array", Element: &codex.Shape{}}
		}
		*shape.Element = withField(*shape.Element, path[1:], leaf)
	default:
		if shape.Members == nil {
			shape = codex.Shape{Type: "object", Members: map[string]codex.Shape{}}
		}
		shape.Members[path[0]] = withField(shape.Members[path[0]], path[1:], leaf)
	}
	return shape
}

// client checks what steno needs as a client, against the schema's requests and notifications.
func (c *checker) client(requests, notifications map[string][]form) {
	for _, method := range slices.Sorted(maps.Keys(calls)) {
		sends := shapeOf(calls[method].sends)
		c.row(codex.Row{Sort: codex.ClientRequest, Name: method, Reads: sends, Result: shapeOf(calls[method].reads)}, requests[method])
		params, _ := member(requests[method], "params")
		for _, f := range params {
			for _, name := range f.required {
				if _, sent := sends.Members[name]; !sent {
					at := Finding{Kind: string(codex.ClientRequest), Name: method, Field: "params." + name}
					at.addTo(&c.report.Breaking, "required, and steno does not send it")
				}
			}
		}
	}
	for _, method := range slices.Sorted(maps.Keys(heard)) {
		c.row(codex.Row{Sort: codex.Notification, Name: method, Reads: shapeOf(heard[method])}, notifications[method])
	}
	if n, ok := c.definition("ClientNotification"); ok && variants(n.forms(), "method")["initialized"] == nil {
		c.missing(Finding{Kind: "client notification", Name: "initialized"})
	}
}
