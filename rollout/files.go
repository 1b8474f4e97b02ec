package rollout

import (
	"context"
	"errors"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/steno/steno/agent"
	"github.com/steno/steno/envelope"
	"github.com/steno/steno/internal/capture"
	"github.com/steno/steno/internal/codex"
)

// Files is Codex's [agent.Files]. The zero value is ready.
type Files struct {
	index Index
}

var _ agent.Files = (*Files)(nil)

// sessionFolders are the folders of a Codex home that hold rollouts.
var sessionFolders = []string{"sessions", "archived_sessions"}

// Folders returns the folders of sessions under $CODEX_HOME, by default ~/.codex.
func (*Files) Folders() ([]string, error) {
	home, err := codex.Home()
	if err != nil {
		return nil, err
	}
	return []string{filepath.Join(home, sessionFolders[0]), filepath.Join(home, sessionFolders[1])}, nil
}

// Find yields the rollouts under folder. Of a Codex home, it searches only the sessions.
func (*Files) Find(folder string) iter.Seq2[string, error] {
	return func(yield func(string, error) bool) {
		var all []found
		for _, name := range sessionFolders {
			sessions := filepath.Join(folder, name)
			if _, err := os.Lstat(sessions); !errors.Is(err, fs.ErrNotExist) {
				all = append(all, search(sessions)...)
			}
		}
		if all == nil {
			all = search(folder)
		}
		for _, f := range all {
			if !yield(f.path, f.err) {
				return
			}
		}
	}
}

type found struct {
	path string
	err  error
}

var jsonLines = regexp.MustCompile(`\.jsonl(\.gz|\.zst)?$`)

// search returns the JSON Lines files under folder that are named as rollouts or,
// if there are none, as after renaming, all but Codex's own other ones.
func search(folder string) []found {
	var rollouts, others, problems []found
	for path, err := range Find(folder) {
		name := filepath.Base(path)
		named := jsonLines.MatchString(name) && !strings.HasPrefix(name, ".")
		switch {
		case errors.Is(err, ErrNotRegular) && !named:
		case err != nil:
			problems = append(problems, found{path, err})
		case !named:
		case strings.Contains(name, "rollout"):
			rollouts = append(rollouts, found{path: path})
		case name != "history.jsonl" && name != namesFile:
			others = append(others, found{path: path})
		}
	}
	if rollouts == nil {
		rollouts = others
	}
	return slices.Concat(problems, rollouts)
}

// Indexes implements [agent.Indexed].
func (*Files) Indexes() []string {
	home, err := codex.Home()
	if err != nil {
		return nil
	}
	return []string{filepath.Join(home, namesFile)}
}

// Recognizes reports whether line is a rollout's first row, or begins one as Codex compresses it.
func (*Files) Recognizes(line []byte) bool {
	var r row
	first := capture.Object{Text: strings.TrimSpace(strings.TrimPrefix(string(line), "\uFEFF"))}
	isRow := first.Text != "" && (r.readHead(first) || r.parse(first) == nil)
	return isRow && r.kind == sessionMeta || strings.HasPrefix(first.Text, zstdMagic)
}

// Read implements [agent.Files]. From a place it reads the file's last turn again, and
// nothing if neither the file nor its thread's name has changed.
func (f *Files) Read(ctx context.Context, file agent.File, from agent.Place, emit func(envelope.Envelope) error) (agent.Place, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	rd := &reader{
		opts: Options{Finished: file.Finished, OnBadLine: file.OnBadLine, OnDrift: file.OnDrift, Index: &f.index},
		sink: func(e envelope.Envelope) error {
			if err := ctx.Err(); err != nil {
				return err
			}
			return emit(e)
		},
	}
	if file.Stream != nil {
		return nil, rd.readStream(file.Stream)
	}
	return rd.readOn(file.Path, from)
}
