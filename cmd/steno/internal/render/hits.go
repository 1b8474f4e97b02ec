package render

import (
	"bufio"
	"fmt"
	"io"

	"github.com/steno/steno/store"
)

// Hits prints each hit under its thread, which threads must have. A match is in colour,
// or else between « and ».
func Hits(w io.Writer, opts Options, hits []store.Hit, threads map[string]store.Thread) error {
	p := page{out: bufio.NewWriter(w), color: opts.Color}
	for _, hit := range hits {
		t := threads[hit.ThreadID]
		day := when(!t.Updated.IsZero(), t.Updated.Local().Format("2006-01-02"))
		p.paragraph()
		p.line(bold, dotted(hit.ThreadID, day, t.Project, abridged(Subject(t))))
		p.styled(dim, oneLine(fmt.Sprintf("  %s, seq %d: ", hit.Kind, hit.Seq)))
		done := 0
		for _, match := range hit.Matches {
			p.put(oneLine(hit.Snippet[done:match[0]]))
			p.styled(alarm, when(!p.color, "«")+oneLine(hit.Snippet[match[0]:match[1]])+when(!p.color, "»"))
			done = match[1]
		}
		p.put(oneLine(hit.Snippet[done:]) + "\n")
	}
	return p.out.Flush()
}
