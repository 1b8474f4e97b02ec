package rollout

import (
	"cmp"
	"encoding/json"
	"errors"
	"hash/crc32"
	"io"
	"os"

	"github.com/steno/steno/agent"
	"github.com/steno/steno/usage"
)

// placeVersion changes when the reader gets more out of a file, so that all are read again.
const placeVersion = 1

// A place is what an [agent.Place] holds: which file was read, and the start of its last
// turn, from where it can be read on.
type place struct {
	Version  int    `json:"v"`
	Size     int64  `json:"size"`
	Modified int64  `json:"modified"`
	Ends     uint32 `json:"ends"` // see checksumEnds
	Finished bool   `json:"finished,omitzero"`
	Thread   string `json:"thread"`
	Name     uint32 `json:"name,omitzero"` // the checksum of the thread's
	// Turn is nil if the file can be read only whole.
	Turn *checkpoint `json:"turn,omitzero"`
}

// A checkpoint is the start of a turn, with all that the turn needs from those before it.
type checkpoint struct {
	position
	carried
}

// carried is what one turn leaves to the next. It holds no text of the transcript.
type carried struct {
	Model  string `json:"model,omitzero"`
	Effort string `json:"effort,omitzero"`
	Tier   string `json:"tier,omitzero"`
	// Total is the running total, or nil if that is unknown.
	Total         *usage.Tokens `json:"total,omitzero"`
	ContextUsed   int64         `json:"used,omitzero"`
	ContextWindow int64         `json:"window,omitzero"`
	// OpenCalls counts those without a result, as of commands that outlive their turn.
	OpenCalls int `json:"open,omitzero"`

	// Itemized is whether the Codex that writes the rows in hand gives each tool an item.
	Itemized bool `json:"itemized,omitzero"`
	Migrated bool `json:"migrated,omitzero"`
	// HasRecords is whether the file has a bill for each response.
	HasRecords bool `json:"records,omitzero"`
	// NamesMessages is whether response items have their ids.
	NamesMessages bool `json:"names,omitzero"`
	HasGoal       bool `json:"goal,omitzero"`
	// Lacking is whether anything of the thread is known not to have been read.
	Lacking bool `json:"lacking,omitzero"`
}

type resumption struct {
	// checkpoint is the latest. One is proposed until its turn has named its folder.
	checkpoint, proposed *checkpoint
	// resumed is whether the reading began at a checkpoint, and openBefore whether calls were open there.
	resumed, openBefore bool
}

func (th *thread) proposeCheckpoint(r *row) {
	th.proposed = nil
	if th.turn == "" && th.origin == own && th.announced && !th.recordsAhead && th.unclaimedPrompt == nil && th.billedTo == "" {
		th.proposed = &checkpoint{position{r.Offset, r.Line}, th.carried}
	}
}

func (th *thread) commitCheckpoint() {
	th.checkpoint = cmp.Or(th.proposed, th.checkpoint)
	th.proposed = nil
}

// errStartOver ends a reading from a checkpoint, which a row has shown not to be enough.
var errStartOver = errors.New("the file must be read from its beginning")

// startOver is called by a rule that needs to know the earlier turns, such as that of a rollback.
func (th *thread) startOver() {
	if th.resumed {
		th.reader.stopped = cmp.Or(th.reader.stopped, errStartOver)
	}
}

// readOn reads what the file at path has gained since a place, and returns the new place.
func (rd *reader) readOn(path string, from agent.Place) (agent.Place, error) {
	var old, now place
	if json.Unmarshal(from, &old) != nil || old.Version != placeVersion {
		old = place{}
	}
	var sameStart bool
	err := withFile(path, func(f *os.File) error {
		info, err := f.Stat()
		if err != nil {
			return err
		}
		now = place{Version: placeVersion, Size: info.Size(), Modified: info.ModTime().UnixNano(), Finished: rd.opts.Finished}
		now.Ends = checksumEnds(f, now.Size)
		grew := now.Size > old.Size && checksumEnds(f, old.Size) == old.Ends
		sameStart = old.Size > 0 && (grew || now.Size == old.Size && now.Modified == old.Modified && now.Ends == old.Ends)
		return nil
	})
	if err != nil {
		return nil, err
	}
	if sameStart && now.Size == old.Size && (old.Finished || !now.Finished) && rd.nameChecksum(old.Thread, path) == old.Name {
		return from, nil
	}
	err = errStartOver
	if sameStart && old.Turn != nil {
		err = rd.resume(path, old.Turn)
	}
	if errors.Is(err, errStartOver) {
		*rd = reader{opts: rd.opts, sink: rd.sink, readsOn: true}
		err = rd.readFile(path)
	}
	if err != nil || rd.thread.lacksFile { // that file may turn up while this one stays as it is
		return nil, err
	}
	now.Thread = rd.thread.id
	now.Name = checksum(rd.thread.title)
	if rd.threads == 1 && rd.related.endsWith(path) {
		now.Turn = rd.thread.checkpoint
	}
	return json.Marshal(now)
}

// resume reads the file's header, and then its rows from a checkpoint on.
func (rd *reader) resume(path string, from *checkpoint) error {
	rd.related = &related{index: rd.opts.Index, near: path, parts: []namedFile{{path: path}}}
	return withFile(path, func(f *os.File) error {
		// Offsets count the text, so they do not fit a file that is compressed or in UTF-16.
		opening := make([]byte, len(rowOpening))
		if _, err := f.ReadAt(opening, from.Offset); err != nil || string(opening) != rowOpening {
			return errStartOver
		}
		s := scanner{onBadLine: func(int, error) {}, visit: func(r *row) error { return cmp.Or(rd.visit(r), errStopped) }}
		if !errors.Is(s.scan(f), errStopped) {
			return errStartOver
		}
		th := rd.thread
		th.carried = from.carried
		th.resumption = resumption{checkpoint: from, resumed: true, openBefore: from.OpenCalls > 0}
		th.origin = own
		th.headless = false
		th.announce()
		if _, err := f.Seek(from.Offset, io.SeekStart); err != nil {
			return err
		}
		return rd.end(rd.read(f, path, rd.opts.Finished, from.position))
	})
}

// checksumEnds sums the two ends of a file's first size bytes. A migration changes the
// first line, and any other rewrite moves the last.
func checksumEnds(f io.ReaderAt, size int64) uint32 {
	const end = 1 << 10
	n := min(size, end)
	ends := make([]byte, 2*n)
	// What cannot be read gives another sum, and the reading that follows reports why.
	_, _ = f.ReadAt(ends[:n], 0)
	_, _ = f.ReadAt(ends[n:], size-n)
	return crc32.ChecksumIEEE(ends)
}

func checksum(text string) uint32 { return crc32.ChecksumIEEE([]byte(text)) }

func (rd *reader) nameChecksum(thread, path string) uint32 {
	return checksum(rd.opts.Index.nameOf(thread, path, rd.report).Name)
}
