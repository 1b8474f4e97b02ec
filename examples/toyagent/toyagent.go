// Package toyagent adds an agent to steno. It keeps each session in a file NAME.toy: the line
// "toy 1", and then a line for each turn, with the prompt and the answer around a tab.
//
// With toyagent.Agent() as a row of cmd/steno's table, import and watch read those files.
package toyagent

import (
	"context"
	"io"
	"iter"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/steno/steno/agent"
	"github.com/steno/steno/envelope"
)

const name = "toy"

// Agent returns the toy's row of an [agent.Table].
func Agent() agent.Agent { return agent.Agent{Name: name, Files: files{}} }

type files struct{}

func (files) Folders() ([]string, error) {
	home, err := os.UserHomeDir()
	return []string{filepath.Join(home, ".toy")}, err
}

func (files) Find(folder string) iter.Seq2[string, error] {
	return func(yield func(string, error) bool) {
		entries, err := os.ReadDir(folder)
		if err != nil && !yield(folder, err) {
			return
		}
		for _, entry := range entries {
			if filepath.Ext(entry.Name()) == ".toy" && !yield(filepath.Join(folder, entry.Name()), nil) {
				return
			}
		}
	}
}

func (files) Recognizes(line []byte) bool { return strings.TrimSpace(string(line)) == "toy 1" }

// Read keeps no place, and so starts over each time. The keys make that harmless.
func (files) Read(ctx context.Context, file agent.File, _ agent.Place, emit func(envelope.Envelope) error) (agent.Place, error) {
	content, err := contentOf(file)
	if err != nil {
		return nil, err
	}
	for _, e := range transcript(content) {
		e.ThreadID = strings.TrimSuffix(filepath.Base(file.Path), ".toy")
		e.Key = e.TurnID + "/" + string(e.Kind)
		e.Recovered = true
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		if err := emit(e); err != nil {
			return nil, err
		}
	}
	return nil, nil
}

func contentOf(file agent.File) ([]byte, error) {
	if file.Stream != nil {
		return io.ReadAll(file.Stream)
	}
	return os.ReadFile(file.Path)
}

func transcript(content []byte) []envelope.Envelope {
	start := envelope.Envelope{Kind: envelope.SessionStarted}
	start.SetDetail(envelope.Detail{Agent: name})
	all := []envelope.Envelope{start}
	lines := strings.Split(string(content), "\n")
	for i := 1; i < len(lines)-1; i++ { // what follows the last line break is still being written
		turn := strconv.Itoa(i)
		prompt, answer, _ := strings.Cut(lines[i], "\t")
		all = append(all,
			envelope.Envelope{Kind: envelope.TurnStarted, TurnID: turn},
			envelope.Envelope{Kind: envelope.UserMessage, TurnID: turn, ItemID: "prompt", Text: prompt},
			envelope.Envelope{Kind: envelope.AssistantText, TurnID: turn, ItemID: "answer", Text: answer},
			envelope.Envelope{Kind: envelope.TurnEnded, TurnID: turn, EndReason: envelope.Completed},
		)
	}
	return all
}
