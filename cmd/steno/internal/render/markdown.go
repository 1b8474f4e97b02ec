package render

import (
	"bufio"
	"cmp"
	"context"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/steno/steno/envelope"
	"github.com/steno/steno/transcript"
)

// Markdown writes one thread as a document, with nothing shortened. Content is
// only ever text in it: never a heading, a link, an image or HTML.
type Markdown struct {
	out  *bufio.Writer
	th   *thread
	used bool
	last *transcript.Item
}

// NewMarkdown returns a Markdown that writes to w. Call Show first.
func NewMarkdown(w io.Writer) *Markdown { return &Markdown{out: bufio.NewWriter(w)} }

// Show is like [Text.Show].
func (m *Markdown) Show(o *Outline) error {
	fold := o.fold
	m.th = newThread(fold, 1)
	m.block("# ", inline(cmp.Or(o.title(), "Thread "+fold.ID)))
	m.block("", inline(dotted(when(o.title() != "", "Thread "+fold.ID), m.th.lineage(fold.ParentID), fold.Model, fold.Cwd)))
	if err := o.retell(m.th, m.out.Flush, m.print); err != nil {
		return err
	}
	return m.out.Flush()
}

// Write appends the thread's next canonical envelopes.
func (m *Markdown) Write(_ context.Context, batch []envelope.Envelope) error {
	for i := range batch {
		m.print(&batch[i], m.th.Add(batch[i]))
	}
	return m.out.Flush()
}

// Close writes the bill and what the transcript lacks. It does not close the writer.
func (m *Markdown) Close() error {
	m.block("## ", "Bill, in tokens")
	rows := [][]string{billHeader, {"---", "--:", "--:", "--:", "--:", "--:"}}
	for _, model := range slices.Sorted(maps.Keys(m.th.Bill)) {
		rows = append(rows, row(inline(cmp.Or(model, "(unknown)")), m.th.Bill[model]))
	}
	var lines []string
	for _, cells := range append(rows, row("**total**", m.th.Bill.Total())) {
		lines = append(lines, "| "+strings.Join(cells, " | ")+" |")
	}
	m.block("", strings.Join(lines, "\n"))
	if n := len(m.th.Reverted()); n > 0 {
		m.block("", "This includes "+count(n, "reverted turn")+".")
	}
	if verdict := m.th.Verdict(); len(verdict) > 0 {
		m.block("## ", "What the transcript lacks")
		for _, f := range verdict {
			m.block("- ", inline(string(f.Severity)+": "+f.Text))
		}
	}
	return m.out.Flush()
}

func (m *Markdown) print(e *envelope.Envelope, c transcript.Change) {
	switch {
	case c.Skipped:
		return
	case e.Kind == envelope.TurnStarted:
		m.th.numberTurn(c.Turn)
	case e.Kind == envelope.TurnEnded:
		m.block("", "*"+inline(m.th.ending(e, c))+"*")
		m.block("", prose(e.Text))
	case e.Kind == envelope.TurnReverted:
		m.label(m.th.turnName(c.Turn)+" reverted", "all that it holds is taken back, and its bill stands")
	case c.Item == nil || c.Turn.Reverted:
		return
	case e.Kind == envelope.ToolCall:
		m.call(c)
	case e.Kind == envelope.ToolResult:
		m.result(c)
	case e.Kind == envelope.SystemNote:
		m.label("Note", string(e.Note), origin(e, c), flaws(e))
		m.block("", prose(e.Text))
	default:
		m.message(c)
	}
	m.last = c.Item
}

func (m *Markdown) message(c transcript.Change) {
	item := c.Item
	text := body(c.Item)
	if text == "" && item.Envelope.Kind == envelope.AssistantThinking && !item.Envelope.ThinkingEncrypted && !item.Envelope.Partial {
		return
	}
	level := "### "
	if item.Envelope.Kind == envelope.UserMessage {
		level = "## "
	}
	m.block(level, inline(dotted(voiceOf(item).name, when(text == "" && item.Envelope.ThinkingEncrypted, "encrypted"),
		origin(&item.Envelope, c), flaws(&item.Envelope))))
	m.block("", prose(text))
	for _, attachment := range item.Envelope.Detail().Attachments {
		m.block("- ", inline(describeAttachment(attachment)))
	}
}

func (m *Markdown) call(c transcript.Change) {
	item := c.Item
	d := describe(c.Item)
	title := d.title
	language := "text"
	if command, ok := strings.CutPrefix(title, "$ "); ok {
		title = "Command"
		language = "sh"
		d.input = command + "\n" + d.input
	}
	m.block("### ", inline(dotted(title, when(d.cwd != "" && d.cwd != m.th.Cwd, "in "+d.cwd), origin(&item.Envelope, c), flaws(&item.Envelope))))
	m.block("", fenced(language, d.input))
	for _, change := range d.changes {
		m.block("", inline(change.title(m.th.Cwd)))
		m.block("", fenced(cmp.Or(when(signs[change.Kind] == "", "diff"), "text"), change.Diff))
	}
}

func (m *Markdown) result(c transcript.Change) {
	e := c.Item.Result
	output := body(c.Item)
	if c.Item.Envelope.ToolName != shell {
		output = readable(output)
	}
	detail := e.Detail()
	m.label("Result"+when(m.last != c.Item, " of "+abridged(describe(c.Item).title)),
		outcome(e, detail), duration(detail.DurationMs), flaws(e), origin(e, c))
	m.block("", fenced("text", output))
}

func (m *Markdown) label(name string, about ...string) {
	m.block("", dotted("**"+inline(name)+"**", inline(dotted(about...))))
}

// block writes markup after its mark, and nothing if it is empty.
func (m *Markdown) block(mark, markup string) {
	if markup != "" {
		_, _ = m.out.WriteString(when(m.used, "\n") + mark + markup + "\n") // reported by Flush
		m.used = true
	}
}
