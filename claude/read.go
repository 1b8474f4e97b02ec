package claude

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/steno/steno/agent"
	"github.com/steno/steno/envelope"
	"github.com/steno/steno/internal/capture/lines"
	"github.com/steno/steno/internal/keys"
)

// A reader is one pass over a session's or a sub-agent's file.
type reader struct {
	place
	agent.File
	files *Files
	// file is nil if the lines have no offsets, as in a stream or under gzip.
	file *os.File
	preamble
	// subagents is nil until a total needs it.
	subagents []subagentTurn
	// torn says that the file ends within a line.
	torn bool
}

// Read implements [agent.Files].
func (f *Files) Read(ctx context.Context, file agent.File, from agent.Place, emit func(envelope.Envelope) error) (agent.Place, error) {
	r := &reader{File: file, files: f}
	in := file.Stream
	var opened *os.File
	if in == nil {
		var err error
		opened, err = openRegular(file.Path)
		if err != nil {
			return nil, err
		}
		defer opened.Close()
		in = opened
	}
	text, plain, err := decode(in)
	if err != nil {
		return nil, r.locate(err)
	}
	if plain && opened != nil {
		r.file = opened
		r.restore(from)
		text = io.NewSectionReader(opened, r.Offset, 1<<62)
	}
	deliver := func() error {
		if r.Session == nil {
			return ctx.Err()
		}
		for _, e := range r.Session.take() {
			if err := emit(e); err != nil {
				return err
			}
		}
		return ctx.Err()
	}
	if err := r.readLines(text, deliver); err != nil {
		return nil, err
	}
	if r.Finished {
		r.billCompactions(true)
	}
	end := r.save()
	if r.file != nil && r.Session != nil && !r.torn && bytes.Equal(end, from) {
		return from, nil // the end was told with that place, and telling it would load each thread
	}
	r.emitEnd()
	return end, deliver()
}

// readLines takes each line. A last one that is cut short is left for the next read, unless
// the file is finished.
func (r *reader) readLines(text io.Reader, deliver func() error) error {
	in := lines.NewReader(text, 0)
	defer in.Close()
	start := r.Offset
	for {
		data, err := in.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil && !tooLong(err) {
			return r.locate(err)
		}
		l, bad := parseLine(data)
		bad = cmp.Or(err, bad)
		end, terminated := in.End()
		if !terminated && l == nil {
			r.torn = bad != nil
			return nil
		}
		r.Lines++
		if bad != nil {
			r.Damaged = true
			r.badLine(r.Lines, bad)
		} else if l != nil {
			r.take(l)
		}
		r.Offset = start + end
		if err := deliver(); err != nil {
			return err
		}
	}
}

// locate adds the file's name to an error. A stream's is the caller's to add.
func (r *reader) locate(err error) error {
	if r.Stream != nil {
		return err
	}
	return fmt.Errorf("%s: %w", r.Path, err)
}

func (r *reader) badLine(number int, cause error) {
	if r.OnBadLine != nil {
		r.OnBadLine(r.locate(fmt.Errorf("line %d: %w", number, cause)))
	}
	if r.Session != nil {
		r.Session.noteBadLine(strconv.FormatInt(r.Offset, 10))
	}
}

// emitEnd adds what holds if nothing follows. It comes after the place is saved, so that a
// later read maps the next lines as a read of the whole file would.
func (r *reader) emitEnd() {
	if r.torn && r.Finished {
		r.badLine(r.Lines+1, errNoObject)
	}
	if r.Session == nil {
		return
	}
	for _, t := range r.Session.sortedThreads() {
		switch {
		case r.Finished:
			t.endTurns()
		case t.Response == nil || t.Response.complete():
			t.billResponse()
			t.endStoppedTurn()
		}
		if r.Finished && t.AgentID == "" {
			if len(t.Account.Spawned) > 0 {
				r.countSubagents()
			}
			for _, a := range append(r.Unsettled, t.Account) {
				t.noteSideCalls(a)
			}
		}
		if !r.Damaged && !r.torn {
			t.emit("", envelope.SystemNote, keys.Whole).Note = envelope.NoteGapClosed
		}
	}
}

// sessionPath returns a path in the session's own folder, or "" if the lines are from no file.
func (r *reader) sessionPath(parts ...string) string {
	if r == nil || r.Stream != nil || !filepath.IsLocal(r.Session.ID) {
		return ""
	}
	folder, _, inSubagents := strings.Cut(r.Path, string(filepath.Separator)+"subagents"+string(filepath.Separator))
	if !inSubagents {
		folder = filepath.Join(filepath.Dir(r.Path), r.Session.ID)
	}
	return filepath.Join(folder, filepath.Join(parts...))
}

// savedOutput returns a tool's output that was too long for its line. Only the name is taken
// from path, which a copied file has from elsewhere.
func (r *reader) savedOutput(path string) (output string, ok bool) {
	output, err := readSmall(r.sessionPath("tool-results", filepath.Base(path)), 16<<20)
	return output, err == nil
}
