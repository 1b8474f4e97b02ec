package claude

import (
	"encoding/json"
	"hash/crc32"
	"io"
	"time"

	"github.com/steno/steno/agent"
	"github.com/steno/steno/internal/capture/lines"
)

// A place is what an [agent.Place] holds, as JSON. The members that most have are named by a
// letter, since a watch keeps the places of all files in memory.
type place struct {
	// Offset and Lines are how much is read, and Checksum is of the bytes just before.
	Offset   int64  `json:"o"`
	Lines    int    `json:"l"`
	Checksum uint32 `json:"c"`
	// Closed says that the file was read as a finished one.
	Closed bool `json:"f,omitzero"`
	// Damaged says that a line was skipped.
	Damaged bool `json:",omitzero"`
	// Session is nil until the first line that is the file's own.
	Session *session `json:"s"`
	// ForkOf is the session whose history the file begins with, if that is known.
	ForkOf string    `json:",omitzero"`
	Forked forkTimes `json:",omitzero"`
	// Total is the latest one. Unsettled are the accounts, besides the session's present one, of
	// processes that have written none, and Counted is up to when the accounts have the sub-agents.
	Total     total     `json:"t,omitzero"`
	Unsettled []account `json:",omitzero"`
	Counted   time.Time `json:"n,omitzero"`
	// InlineAgent is the sub-agent of the latest line that named none.
	InlineAgent string `json:",omitzero"`
	// Title is the checksum of the latest of so many Titles.
	Title       uint32 `json:"h,omitzero"`
	Titles      int    `json:"i,omitzero"`
	CustomTitle bool   `json:",omitzero"`
	// Compactions counts the calls in the record of compactions that are billed, and
	// RecordSize is the size that the record had when all were.
	Compactions int   `json:",omitzero"`
	RecordSize  int64 `json:",omitzero"`
}

// save returns the reader's place. Before the session has begun that is the file's start,
// since a place cannot hold the lines that wait for it.
func (r *reader) save() agent.Place {
	if r.file == nil || r.Session == nil {
		return agent.Place("{}")
	}
	r.Checksum = r.checksum(r.Offset)
	r.Closed = r.Finished
	saved, _ := json.Marshal(r.place) // it fails only for a year past 9999, and nil starts over
	return saved
}

// restore goes to a saved place, if it is in this file.
func (r *reader) restore(saved agent.Place) {
	var p place
	if json.Unmarshal(saved, &p) != nil || p.Session == nil || p.Offset <= 0 || p.Checksum != r.checksum(p.Offset) {
		return
	}
	r.place = p
	p.Session.files = r
	for _, t := range p.Session.Threads {
		t.session = p.Session
	}
}

func (r *reader) checksum(end int64) uint32 {
	const size = 4096
	tail := make([]byte, min(end, size))
	n, _ := r.file.ReadAt(tail, max(end-size, 0)) // what is not read does not match
	return crc32.ChecksumIEEE(tail[:n])
}

// lineOffset returns where the line in hand begins.
func (r *reader) lineOffset() int64 {
	if r == nil {
		return 0
	}
	return r.Offset
}

// lineAt reads an earlier line again. It is nil if that cannot be done.
func (r *reader) lineAt(offset int64) line {
	if r == nil || r.file == nil {
		return nil
	}
	in := lines.NewReader(io.NewSectionReader(r.file, offset, 1<<62), 0)
	defer in.Close()
	data, _ := in.Next()
	l, _ := parseLine(data)
	return l
}
