package claude

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/steno/steno/envelope"
)

// The notes that only Claude Code gives rise to.
const (
	noteCommand      envelope.Note = "command"
	noteNoPrompt     envelope.Note = "prompt_unseen"
	noteNotification envelope.Note = "task_notification"
	noteUnknownBlock envelope.Note = "unknown_block"
)

func (t *thread) addSystem(l line) {
	uuid := l.str("uuid")
	switch l.str("subtype") {
	case "turn_duration":
		if t.Turn != nil && t.Turn.Outcome != "" {
			t.endTurn()
		}
	case "compact_boundary":
		t.note("", envelope.NoteCompaction, uuid, "Claude Code compacted the context.")
		if t.files != nil {
			t.files.takeCompaction(t, uuid)
		}
	case "local_command":
		t.command(uuid, l.str("content"), l["commandRun"])
	case "api_error":
		t.retry(l["error"].Get("status"), l["error"].Get("formatted").Str, l.str("source") == "cut_retry")
	case "informational":
		code := envelope.NoteWarning
		if l.is("preventContinuation") || l.is("prevent_continuation") {
			code = envelope.NoteHookBlocked
		}
		t.note("", code, uuid, l.str("content"))
	}
}

// retry notes a request that failed and is made again. If it was cut midway, its line has a
// stop reason all the same.
func (t *thread) retry(status gjson.Result, cause string, cut bool) {
	if t.Turn == nil {
		return
	}
	t.Turn.Retries++
	t.Turn.expect("", false)
	detail := envelope.Detail{WillRetry: true}
	if status.Type == gjson.Number {
		detail.HTTPStatus = new(status.Int())
	}
	subject := fmt.Sprint(t.Turn.ID, ".", t.Turn.Retries)
	t.note(t.Turn.ID, envelope.NoteError, subject, cmp.Or(cause, "A request to the model failed.")).SetDetail(detail)
	if cut {
		t.noteCut(t.Turn.ID)
	}
}

var commandMarkup = regexp.MustCompile(`(?s)<command-message>.*?</command-message>|</?(command-name|command-args|local-command-std(out|err)|bash-input|bash-std(out|err))>\s*`)

// command notes a slash command or its output. run says what was run, if the line does.
func (t *thread) command(uuid, text string, run gjson.Result) {
	t.endStoppedTurn()
	name, args, _ := strings.Cut(text, "<command-args>")
	plain := strings.TrimSpace(commandMarkup.ReplaceAllString(name, "") + " " + commandMarkup.ReplaceAllString(args, ""))
	if plain != "" {
		t.note("", noteCommand, uuid, plain)
	}
	// An alias such as "sonnet" is taken on trust.
	if run.Get("command").Str == "model" && strings.Contains(run.Get("args").Str, "-") {
		t.noteUnreported("", "model_probe", uuid, "Claude Code tried the new model with a request that it does not count.")
	}
}

// hookNotes has the note for each attachment that tells what a hook did.
var hookNotes = map[string]envelope.Note{
	"hook_blocking_error":       envelope.NoteHookBlocked,
	"hook_non_blocking_error":   envelope.NoteHookFailed,
	"hook_stopped_continuation": envelope.NoteHookStopped,
	"hook_additional_context":   envelope.NoteHookPrompt,
}

func (t *thread) addAttachment(l line) {
	a := l["attachment"]
	kind := a.Get("type").Str
	switch {
	case kind == "queued_command" && t.Turn != nil:
		id := cmp.Or(a.Get("source_uuid").Str, l.str("uuid"))
		if mode := a.Get("commandMode").Str; mode == "prompt" || mode == "" {
			t.prompt(id, a.Get("prompt"))
		} else {
			t.note(t.Turn.ID, noteNotification, id, textOf(a.Get("prompt")))
		}
	case kind == "max_turns_reached" && t.Turn != nil:
		t.Turn.Last = t.Now
		t.Turn.fail(fmt.Sprintf("Reached maximum number of turns (%d)", a.Get("maxTurns").Int()))
	case kind == "budget_usd" && t.Turn != nil:
		t.Turn.Budget = a.Get("total").Float()
	case hookNotes[kind] != "":
		var texts []string
		for _, text := range a.Get("[blockingError.blockingError,message,stderr,content]|@flatten").Array() {
			texts = append(texts, text.Str)
		}
		e := t.note(t.turnID(), hookNotes[kind], l.str("uuid"), strings.TrimSpace(strings.Join(texts, "\n")))
		e.SetDetail(envelope.Detail{Hook: a.Get("hookEvent").Str})
		if kind == "hook_stopped_continuation" && t.Turn != nil {
			t.Turn.expect(envelope.Completed, false) // other calls may yet give their results
		}
	}
}
