package watch

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/steno/steno/agent"
	"github.com/steno/steno/internal/capture"
	"github.com/steno/steno/store"
)

// A Source is something to import: a file, a stream or another store.
type Source struct {
	// Path is a file's, or the name of a Stream or a Store.
	Path   string
	Stream io.Reader
	Store  store.Store

	// agent is set where the folder that the file is in tells it.
	agent *agent.Agent
}

// FindOwn returns the session files in the agents' own folders, and those folders.
func FindOwn(agents agent.Table) (sources []Source, folders []string, problems []error) {
	for i := range agents {
		a := &agents[i]
		if a.Files == nil {
			continue
		}
		own, err := a.Files.Folders()
		if err != nil {
			problems = append(problems, err)
		}
		for _, folder := range own {
			folders = append(folders, folder)
			if _, err := os.Lstat(folder); errors.Is(err, fs.ErrNotExist) {
				continue
			}
			found, failed := find(a, folder)
			sources = append(sources, found...)
			problems = append(problems, failed...)
		}
	}
	return sources, folders, problems
}

func find(a *agent.Agent, folder string) (sources []Source, problems []error) {
	for path, err := range a.Files.Find(folder) {
		if err != nil {
			problems = append(problems, err)
		} else {
			sources = append(sources, Source{Path: path, agent: a})
		}
	}
	return sources, problems
}

// Find returns the session files of any agent under a folder.
func Find(agents agent.Table, folder string) (sources []Source, problems []error) {
	for i := range agents {
		if agents[i].Files == nil {
			continue
		}
		found, failed := find(&agents[i], folder)
		for _, source := range found {
			sources = append(sources, Source{Path: source.Path}) // its content tells whose it is
		}
		for _, err := range failed {
			if !slices.ContainsFunc(problems, func(other error) bool { return other.Error() == err.Error() }) {
				problems = append(problems, err)
			}
		}
	}
	if len(sources)+len(problems) == 0 {
		problems = []error{fmt.Errorf("%s: is a folder with no session files (Codex's are named rollout-*.jsonl, and Claude Code's ID.jsonl)", folder)}
	}
	return sources, problems
}

// distinct returns sources in order of their paths, each file once.
func distinct(sources []Source) []Source {
	sources = slices.Clone(sources)
	slices.SortStableFunc(sources, func(a, b Source) int { return strings.Compare(a.Path, b.Path) })
	return slices.CompactFunc(sources, func(a, b Source) bool { return a.isFile() && filepath.Clean(a.Path) == filepath.Clean(b.Path) })
}

func (s *Source) isFile() bool { return s.Stream == nil && s.Store == nil }

// identify returns the agent of a file or a stream: by its folder, by the name that it was
// known under, or else by its first line. The error is for an agent's capture.
func (s *Source) identify(agents agent.Table, known string) (agent.Agent, error) {
	if s.agent != nil {
		return *s.agent, nil
	}
	if i := slices.IndexFunc(agents, func(a agent.Agent) bool { return a.Name == known }); i >= 0 {
		return agents[i], nil
	}
	first := s.firstLine()
	if a, ok := append(agent.Table{transcripts}, agents...).ByFirstLine(first); ok {
		return a, nil
	}
	if a, ok := agents.ByCapture(first); ok {
		return agent.Agent{}, fmt.Errorf("it looks like a capture of what %s wrote to its host (use `steno replay --store`)", a.Name)
	}
	for _, a := range agents {
		if a.Files != nil {
			return a, nil
		}
	}
	return transcripts, nil
}

// firstLine is [capture.Peek] for a stream or a file.
func (s *Source) firstLine() []byte {
	if s.Stream != nil {
		stream := capture.File{Reader: s.Stream}
		first := capture.Peek(&stream)
		s.Stream = stream.Reader
		return first
	}
	file, err := os.Open(s.Path)
	if err != nil {
		return nil // whoever reads the file meets the error again
	}
	defer file.Close()
	return capture.Peek(&capture.File{Reader: file})
}
