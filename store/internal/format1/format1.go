// Package format1 is what the fixture of each back end holds: a store as the first
// release wrote it. Users have such stores, so no file of it is ever made anew.
package format1

import (
	"bytes"
	_ "embed"
	"encoding/json"
	"errors"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/steno/steno/envelope"
	"github.com/steno/steno/store"
)

// The threads and their envelopes, in the order of List. The thread "full" has
// every member of both.
var (
	//go:embed testdata/threads.jsonl
	threadLines []byte
	//go:embed testdata/envelopes.jsonl
	envelopeLines []byte
)

// Check fails the test unless s reads whole, knows what it has when that is
// written again, and carries each thread on.
func Check(t *testing.T, s store.Store) {
	t.Helper()
	var threads []store.Thread
	var envs []envelope.Envelope
	for thread, err := range s.List(t.Context(), store.Query{}) {
		must(t, err)
		threads = append(threads, thread)
		envs = append(envs, history(t, s, thread.ID, 0)...)
	}
	same(t, threadLines, asFormat1(threads))
	for i := range threads {
		var want store.Thread
		for _, e := range history(t, s, threads[i].ID, 0) {
			want.Add(e)
		}
		if diff := cmp.Diff(want, threads[i]); diff != "" {
			t.Errorf("the upgraded summary (-want +got):\n%s", diff)
		}
	}
	// The first thread was rerouted, and format 1 kept only its last model.
	if first := threads[0]; first.Agent != "codex" || first.Project != "/workspace/demo" || len(first.Models) != 2 {
		t.Errorf("the upgraded summary is %+v", first)
	}
	must(t, s.(store.Checker).Check(t.Context()))
	same(t, envelopeLines, envs)
	for _, e := range envs {
		if len(e.Unknown) > 0 && string(e.Unknown) != `{"later":[1,"two"]}` {
			t.Errorf("seq %d of %q has members that are no longer known: %s", e.Seq, e.ThreadID, e.Unknown)
		}
	}
	if _, err := s.Thread(t.Context(), "deleted"); !errors.Is(err, store.ErrNotFound) {
		t.Errorf("the deleted thread: got %v", err)
	}

	must(t, s.Write(t.Context(), envs))
	for _, thread := range append(threads, store.Thread{ID: "deleted"}) {
		more := []envelope.Envelope{{ThreadID: thread.ID, Seq: thread.NextSeq, Kind: envelope.UserMessage, Text: "More."}}
		must(t, s.Write(t.Context(), more))
		if diff := cmp.Diff(more, history(t, s, thread.ID, thread.NextSeq)); diff != "" {
			t.Errorf("what was added to %q (-want +got):\n%s", thread.ID, diff)
		}
	}
}

// asFormat1 leaves out the fields that came later.
func asFormat1(threads []store.Thread) (old []store.Thread) {
	for _, t := range threads {
		t.Agent = ""
		t.Project = ""
		t.Models = nil
		old = append(old, t)
	}
	return old
}

func history(t *testing.T, s store.Store, id string, from int64) (envs []envelope.Envelope) {
	t.Helper()
	for e, err := range s.History(t.Context(), id, from) {
		must(t, err)
		envs = append(envs, e)
	}
	return envs
}

// same compares plain JSON values, so that what is wanted passes through none of
// the code under test.
func same(t *testing.T, lines []byte, values any) {
	t.Helper()
	var want, got []any
	list := bytes.ReplaceAll(bytes.TrimSpace(lines), []byte("\n"), []byte(","))
	must(t, json.Unmarshal([]byte("["+string(list)+"]"), &want))
	text, err := json.Marshal(values)
	must(t, errors.Join(err, json.Unmarshal(text, &got)))
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("%T (-want +got):\n%s", values, diff)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
