package agenttest

import (
	"bytes"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/steno/steno/agent"
	"github.com/steno/steno/envelope"
	"github.com/steno/steno/usage"
)

// Files checks a.Files on a copy of folder, which holds uncompressed session files. Each file
// that Find yields must give the same transcript when it is read twice, when it is cut at or
// within any line and read on from the saved place, and when it replaces another file.
func Files(t *testing.T, a agent.Agent, folder string) {
	t.Helper()
	copied := t.TempDir()
	must(t, os.CopyFS(copied, os.DirFS(folder)))
	for _, line := range []string{"", "prose", "{}", `{"type":"no agent's"}`} {
		if a.Files.Recognizes([]byte(line)) {
			t.Errorf("it recognizes %q", line)
		}
	}
	found := 0
	for path, err := range a.Files.Find(copied) {
		must(t, err)
		content, err := os.ReadFile(path)
		must(t, err)
		found++
		t.Run(filepath.Base(path), (&sample{a, path, content}).check)
	}
	if found == 0 {
		t.Errorf("it finds no file in %s", folder)
	}
}

// A sample is one session file, which the checks rewrite.
type sample struct {
	agent   agent.Agent
	path    string
	content []byte
}

func (s *sample) check(t *testing.T) {
	first, _, _ := bytes.Cut(s.content, []byte("\n"))
	if !s.agent.Files.Recognizes(first) {
		t.Error("it does not recognize the file's first line")
	}
	whole := newLog()
	end := s.read(t, whole, s.content, nil, true)
	whole.wantAgent(t, s.agent.Name)
	want := whole.story()
	wantSame := func(l *log, how string, args ...any) {
		t.Helper()
		if diff := cmp.Diff(want, l.story()); diff != "" {
			t.Fatalf(how+" (-whole +got):\n%s", append(args, diff)...)
		}
	}
	s.read(t, whole, s.content, nil, true)
	wantSame(whole, "read twice")
	s.read(t, whole, s.content, end, true)
	wantSame(whole, "read on from its end")

	for _, place := range []agent.Place{agent.Place("no place"), s.placeInAnotherFile(t)} {
		l := newLog()
		s.read(t, l, s.content, place, true)
		wantSame(l, "read from the place %q of another file", place)
	}

	grown := newLog()
	var place agent.Place
	size := len(first) + 1
	for line := range bytes.Lines(s.content[min(size, len(s.content)):]) {
		cut := newLog()
		s.read(t, cut, s.content, s.read(t, cut, s.content[:size], nil, false), true)
		wantSame(cut, "cut after %d bytes and read on", size)

		torn := newLog()
		s.read(t, torn, s.content[:size], nil, true)
		s.read(t, torn, s.content, nil, true)
		if got := bill(torn); got != bill(whole) && (got.Total > bill(whole).Total || !admitsUnreported(torn)) {
			t.Fatalf("a copy of %d bytes and then the whole file are billed %+v, want %+v", size, got, bill(whole))
		}

		place = s.read(t, grown, s.content[:size+len(line)/2], place, false)
		size += len(line)
		place = s.read(t, grown, s.content[:size], place, false)
	}
	s.read(t, grown, s.content, place, true)
	wantSame(grown, "read after each half line")
	s.checkStops(t, len(want) > 0)
}

// placeInAnotherFile returns the end of a file under the same name that is one byte longer.
func (s *sample) placeInAnotherFile(t *testing.T) agent.Place {
	first, rest, _ := bytes.Cut(s.content, []byte("\n"))
	return s.read(t, newLog(), bytes.Join([][]byte{first, rest}, []byte(" \n")), nil, false)
}

// checkStops checks that an error from emit, or the end of the context, ends a read.
func (s *sample) checkStops(t *testing.T, emits bool) {
	full := errors.New("the sink is full")
	file := agent.File{Path: s.path}
	if _, err := s.agent.Files.Read(t.Context(), file, nil, func(envelope.Envelope) error { return full }); emits && !errors.Is(err, full) {
		t.Errorf("when emit fails, the error is %v", err)
	}
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := s.agent.Files.Read(ended, file, nil, func(envelope.Envelope) error { return nil }); !errors.Is(err, context.Canceled) {
		t.Errorf("under an ended context, the error is %v", err)
	}
}

// read gives the file a content, and reads it into l with a new recorder.
func (s *sample) read(t *testing.T, l *log, content []byte, from agent.Place, finished bool) agent.Place {
	t.Helper()
	must(t, os.WriteFile(s.path, content, 0o600))
	rec := l.recorder()
	place, err := s.agent.Files.Read(t.Context(), agent.File{Path: s.path, Finished: finished}, from, func(e envelope.Envelope) error {
		if !e.Recovered || e.Key == "" {
			t.Errorf("a %s is not recovered, or has no key", e.Kind)
		}
		return rec.Append(t.Context(), e)
	})
	must(t, errors.Join(err, rec.Close(t.Context())))
	return place
}

func bill(l *log) (sum usage.Tokens) {
	for _, e := range l.all() {
		if e.Kind == envelope.TokenUsage {
			sum = sum.Add(e.Tokens())
		}
	}
	return sum
}

func admitsUnreported(l *log) bool {
	return slices.ContainsFunc(l.all(), func(e envelope.Envelope) bool { return e.Note == envelope.NoteUsageUnreported })
}
