//go:build unix

package main

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"time"
)

const (
	sessionsADay = 3
	// rareWord is said in one session of a history.
	rareWord = "zanzibarite"
)

// A session is a rollout that real Codex has just recorded.
type session struct {
	recording
	// marks are the start and the end of each time and each id that a copy has its own of.
	marks [][]int
}

var ownToACopy = regexp.MustCompile(`20\d\d-\d\d-\d\dT\d\d:\d\d:\d\d|_(?:at|at_ms|time)":1\d{9}|[0-9a-f]{8}-[0-9a-f]{4}-|"resp_\w{8}`)

// record has Codex record the sessions, once.
func (b *bench) record(ctx context.Context) error {
	if b.recorded != nil {
		return nil
	}
	folder, err := os.MkdirTemp(b.dir, "recorded")
	if err != nil {
		return err
	}
	cmd := exec.CommandContext(ctx, "go", "test", "-count=1", "-parallel=3", "./internal/testkit/bench/sessions")
	cmd.Env = append(os.Environ(), "STENO_INTEGRATION=1", "STENO_BENCH_SESSIONS="+folder)
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("recording sessions: %w\n%s", err, out)
	}
	paths, _ := filepath.Glob(folder + "/*.jsonl") // the pattern is sound
	for _, path := range paths {
		r, err := readRecording(path)
		if err != nil {
			return err
		}
		b.recorded = append(b.recorded, session{r, ownToACopy.FindAllIndex(r.data, -1)})
	}
	return nil
}

// A history is a Codex home with copies of the sessions, three a day up to yesterday.
type history struct {
	home, store string
	size        int64
}

func (b *bench) history(ctx context.Context, threads, turns int) (history, error) {
	if err := b.record(ctx); err != nil {
		return history{}, err
	}
	name := filepath.Join(b.dir, fmt.Sprintf("%dx%d", threads, turns))
	h := history{home: name, store: name + ".db"}
	for n := range threads {
		s := b.recorded[n%len(b.recorded)]
		shift := -24*time.Hour - time.Duration(n)*24*time.Hour/sessionsADay
		began := time.Now().Add(shift)
		path := filepath.Join(h.home, "sessions", began.Format("2006/01/02"),
			fmt.Sprintf("rollout-%s-%08x%s.jsonl", began.Format("2006-01-02T15-04-05"), n, s.thread[8:]))
		size, err := s.saveCopy(path, n, turns, shift)
		if err := errors.Join(err, os.Chtimes(path, began, began)); err != nil {
			return h, err
		}
		h.size += size
	}
	return h, nil
}

// saveCopy writes the first turns of the session as its nth copy, moved in time.
func (s *session) saveCopy(path string, n, turns int, shift time.Duration) (size int64, err error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return 0, err
	}
	file, err := os.Create(path)
	if err != nil {
		return 0, err
	}
	w := bufio.NewWriterSize(file, 256<<10) // Flush reports its errors
	end := s.endOf(turns)
	done := 0
	for _, mark := range s.marks {
		if mark[0] >= end {
			break
		}
		text := s.data[done:mark[0]]
		if n == 1 {
			text = bytes.ReplaceAll(text, []byte(`"text":"`), []byte(`"text":"`+rareWord+" "))
		}
		_, _ = w.Write(text)
		_, _ = w.WriteString(copyOf(string(s.data[mark[0]:mark[1]]), n, shift))
		done = mark[1]
	}
	_, _ = w.Write(s.data[done:end])
	if err := errors.Join(w.Flush(), file.Close()); err != nil {
		return 0, err
	}
	return sizeOf(path), nil
}

func (s *session) endOf(turns int) (end int) {
	for range turns {
		end += bytes.Index(s.data[end:], []byte(`"type":"task_complete"`))
		end += bytes.IndexByte(s.data[end:], '\n') + 1
	}
	return end
}

// copyOf returns what the nth copy has for a match of ownToACopy.
func copyOf(text string, n int, shift time.Duration) string {
	const layout = "2006-01-02T15:04:05"
	switch {
	case text[0] == '"':
		return fmt.Sprintf(`"resp_%08X`, n)
	case text[0] == '_':
		digits := len(text) - 10
		seconds, _ := strconv.ParseInt(text[digits:], 10, 64) // it matched
		return fmt.Sprint(text[:digits], seconds+int64(shift.Seconds()))
	case len(text) == len(layout):
		at, _ := time.Parse(layout, text) // it matched
		return at.Add(shift).Format(layout)
	}
	return fmt.Sprintf("%08x%s", n, text[8:])
}

// sizeOf returns the sum of the sizes of those files that exist.
func sizeOf(paths ...string) (size int64) {
	for _, path := range paths {
		if info, err := os.Stat(path); err == nil {
			size += info.Size()
		}
	}
	return size
}
