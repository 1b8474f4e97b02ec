// Package storetest holds a back end to the guarantees of package store.
//
// Call [Run] from a test of the back end's package.
package storetest

import (
	"context"
	"fmt"
	"iter"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/steno/steno/envelope"
	"github.com/steno/steno/stenotest"
	"github.com/steno/steno/store"
)

// patience bounds a rule, so that a call that hangs fails with its context.
const patience = 2 * time.Minute

// Run tests a back end, with one subtest for each rule.
//
// Each subtest calls create for a new, empty store, and then open for every
// handle that it needs on that store. Handles should share as little as separate
// processes do. Run closes them.
func Run(t *testing.T, create func(t *testing.T) (open func() (store.Store, error))) {
	t.Helper()
	begin := func(t *testing.T) *probe {
		ctx, cancel := context.WithTimeout(t.Context(), patience)
		t.Cleanup(cancel)
		p := &probe{T: t, ctx: ctx, opener: create(t)}
		p.s = p.open()
		return p
	}
	t.Run("Sink", func(t *testing.T) {
		stenotest.CheckSink(t, func(t *testing.T) stenotest.Destination { return stenotest.Destination{Sink: begin(t).s} })
	})
	for _, rule := range rules {
		t.Run(rule.name, func(t *testing.T) { rule.check(begin(t)) })
	}
}

var rules = []struct {
	name  string
	check func(*probe)
}{
	{"Reopen", checkReopen},
	{"OddIDs", checkOddIDs},
	{"HugeEnvelope", checkHugeEnvelope},
	{"Ephemerals", checkEphemerals},
	{"BadEnvelopes", checkBadEnvelopes},
	{"Rewrites", checkRewrites},
	{"Conflicts", checkConflicts},
	{"RacingWriters", checkRacingWriters},
	{"RacingRewrites", checkRacingRewrites},
	{"ReadersDuringWrites", checkReadersDuringWrites},
	{"LongHistory", checkLongHistory},
	{"Iterators", checkIterators},
	{"Summary", checkSummary},
	{"List", checkList},
	{"LongList", checkLongList},
	{"Delete", checkDelete},
	{"RemovalLog", checkRemovalLog},
	{"Leases", checkLeases},
	{"Bookmarks", checkBookmarks},
	{"Statements", checkStatements},
	{"Search", checkSearch},
	{"SearchFollows", checkSearchFollows},
	{"Rewrite", checkRewrite},
	{"Rebuild", checkRebuild},
	{"Counter", checkCounter},
	{"Watch", checkWatch},
	{"WatchDelete", checkWatchDelete},
	{"SlowWatcher", checkSlowWatcher},
	{"EndedContext", checkEndedContext},
	{"Close", checkClose},
	{"RecorderRestart", checkRecorderRestart},
	{"RecorderCrash", checkRecorderCrash},
	{"TwoRecorders", checkTwoRecorders},
}

// A probe is a test with a store, and a first handle s on it.
type probe struct {
	*testing.T
	ctx    context.Context
	opener func() (store.Store, error)
	s      store.Store
}

func (p *probe) open() store.Store {
	p.Helper()
	s, err := p.opener()
	p.must("opening the store", err)
	p.Cleanup(func() {
		if err := s.Close(); err != nil {
			p.Errorf("Close: %v", err)
		}
	})
	return s
}

func (p *probe) must(what string, err error) {
	p.Helper()
	if err != nil {
		p.Fatalf("%s: %.500v", what, err)
	}
}

func (p *probe) equal(what string, want, got any) {
	p.Helper()
	if !cmp.Equal(want, got, cmpopts.EquateEmpty()) {
		p.Fatalf("%s (-want +got):\n%.4000s", what, cmp.Diff(want, got, cmpopts.EquateEmpty()))
	}
}

func (p *probe) write(s store.Store, batch ...envelope.Envelope) {
	p.Helper()
	p.must("Write", s.Write(p.ctx, batch))
}

func (p *probe) history(s store.Store, id string, from int64) []envelope.Envelope {
	p.Helper()
	envs, err := collect(s.History(p.ctx, id, from))
	p.must("History", err)
	return envs
}

func (p *probe) list(s store.Store, q store.Query) (ids []string) {
	p.Helper()
	for t, err := range s.List(p.ctx, q) {
		p.must("List", err)
		ids = append(ids, t.ID)
	}
	return ids
}

// holds fails the test unless the thread of want is exactly that, with its summary.
func (p *probe) holds(s store.Store, want ...envelope.Envelope) {
	p.Helper()
	id := want[0].ThreadID
	p.equal(fmt.Sprintf("the history of %.80q", id), p.lines(want), p.lines(p.history(s, id, 0)))
	got, err := s.Thread(p.ctx, id)
	p.must("Thread", err)
	p.equal("the summary", summary(want...), got)
}

func (p *probe) lines(envs []envelope.Envelope) (lines []string) {
	p.Helper()
	for i := range envs {
		line, err := envs[i].AppendJSON(nil)
		p.must("encoding an envelope", err)
		lines = append(lines, string(line))
	}
	return lines
}

func collect[T any](seq iter.Seq2[T, error]) (all []T, err error) {
	for v, err := range seq {
		if err != nil {
			return all, err
		}
		all = append(all, v)
	}
	return all, nil
}

var epoch = time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC)

func say(id string, seq int, text string) envelope.Envelope {
	return envelope.Envelope{
		ThreadID: id, Seq: int64(seq), Kind: envelope.UserMessage, Key: fmt.Sprint("key-", seq),
		Text: text, Time: epoch.Add(time.Duration(seq) * time.Second),
	}
}

// thread returns the first n envelopes of a thread.
func thread(id string, n int) (envs []envelope.Envelope) {
	for seq := range n {
		envs = append(envs, say(id, seq, fmt.Sprint("Message ", seq)))
	}
	return envs
}

func summary(envs ...envelope.Envelope) (t store.Thread) {
	for i := range envs {
		t.Add(envs[i])
	}
	return t
}
