package claude

import (
	"slices"

	"github.com/tidwall/gjson"

	"github.com/steno/steno/envelope"
)

// A task is a step of the checklist that TaskCreate and TaskUpdate keep.
type task struct {
	ID, Status string
	// At is where in the file its subject is, for a later read to find.
	At      int64
	subject string
}

func stepOf(text, status string) envelope.Step {
	if status == "in_progress" {
		status = "inProgress"
	}
	return envelope.Step{Step: text, Status: status}
}

// planTodos adds the checklist that a call of TodoWrite sets.
func (t *thread) planTodos(callID string, input gjson.Result) {
	var steps []envelope.Step
	for _, todo := range input.Get("todos").Array() {
		steps = append(steps, stepOf(todo.Get("content").Str, todo.Get("status").Str))
	}
	t.plan(callID, steps)
}

// planTasks adds the checklist if a tool's result says that a task is new or has a new status.
func (t *thread) planTasks(lineID string, result gjson.Result) {
	created := result.Get("task")
	status := result.Get("statusChange.to").Str
	index := func(id string) int { return slices.IndexFunc(t.Tasks, func(k task) bool { return k.ID == id }) }
	changed := index(result.Get("taskId").Str)
	switch {
	case created.Get("subject").Exists() && !created.Get("status").Exists():
		if index(created.Get("id").Str) >= 0 { // the numbering has begun anew
			t.Tasks = nil
		}
		t.Tasks = append(t.Tasks, task{ID: created.Get("id").Str, Status: "pending", At: t.files.lineOffset(), subject: created.Get("subject").Str})
	case changed < 0 || status == "":
		return
	case status == "deleted":
		t.Tasks = slices.Delete(t.Tasks, changed, changed+1)
	default:
		t.Tasks[changed].Status = status
	}
	var steps []envelope.Step
	for i := range t.Tasks {
		k := &t.Tasks[i]
		if k.subject == "" {
			k.subject = t.files.lineAt(k.At)["toolUseResult"].Get("task.subject").Str
		}
		steps = append(steps, stepOf(k.subject, k.Status))
	}
	t.plan(lineID, steps)
}

func (t *thread) plan(id string, steps []envelope.Step) {
	e := t.item(t.turnID(), "plan."+id, envelope.Plan)
	e.Text = envelope.Checklist("", steps)
	e.Keep(envelope.MemberText)
	e.SetDetail(envelope.Detail{Steps: steps})
}
