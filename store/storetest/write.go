package storetest

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/steno/steno"
	"github.com/steno/steno/envelope"
	"github.com/steno/steno/store"
)

func checkReopen(p *probe) {
	envs := thread("a", 4)
	envs[1].Unknown = []byte(`{"later":{"n":[9007199254740993,1.50,null]}}`)
	p.write(p.s, envs[:3]...)
	p.must("Close", p.s.Close())
	s := p.open()
	p.holds(s, envs[:3]...)
	p.write(s, envs[1:]...)
	p.holds(s, envs...)
}

func checkOddIDs(p *probe) {
	long := strings.Repeat("long é", 2000)
	ids := []string{
		"a", "A", "a ", " ", "a.b", "a.*", "a.>", "*", ">", ".", "..", "a%", "a_", "ab", "%", "_", "a?", "[a]", `a\`, "a/b", "../a",
		"a\x00", "a\x00b", "\x00", "a\r\nb: c", "\t", `'; --`, `"`, "$SYS", "1", "01", "1.0", "null", "é", "e\u0301", "\u2028",
		"\ufffd", "\U0010ffff", "\U0010ffffa", "世界🎉", long, long + "1", long + "2",
	}
	threads := map[string][]envelope.Envelope{}
	var batch []envelope.Envelope
	for i, id := range ids {
		threads[id] = thread(id, 2)
		threads[id][0].ParentThreadID = ids[(i+1)%len(ids)]
		batch = append(batch, threads[id]...)
	}
	p.write(p.s, batch...)
	s, sorted := p.open(), slices.Sorted(slices.Values(ids))
	for i, id := range ids {
		p.holds(s, threads[id]...)
		want := slices.DeleteFunc(slices.Clone(sorted), func(other string) bool { return !strings.HasPrefix(other, id) })
		p.equal(fmt.Sprintf("the threads that begin with %.80q", id), want, p.list(s, store.Query{Prefix: id}))
		p.equal("the children of a thread", []string{id}, p.list(s, store.Query{ParentID: ids[(i+1)%len(ids)]}))
	}
	for _, id := range []string{"*", ">", "%", "a\x00", long} {
		p.must("Delete", s.Delete(p.ctx, id))
		sorted = slices.DeleteFunc(sorted, func(other string) bool { return other == id })
	}
	p.equal("the threads that are left", sorted, p.list(s, store.Query{}))
	p.holds(s, threads["a"]...)
	for _, id := range []string{"", "\xff"} {
		p.lacks(s, id)
	}
}

func checkHugeEnvelope(p *probe) {
	text, random := make([]byte, 5<<20), rand.New(rand.NewPCG(1, 2))
	for i := range text {
		text[i] = byte('0' + random.IntN(64)) // so that compression does not make it small
	}
	envs := thread("a", 3)
	envs[1].Text = string(text)
	p.write(p.s, envs...)
	s := p.open()
	p.write(s, envs[1])
	other := envs[1]
	other.Text = other.Text[:len(text)-1] + "!"
	p.conflict(s, 1, 3, other)
	p.holds(s, envs...)
}

func checkEphemerals(p *probe) {
	snapshot := envelope.Envelope{ThreadID: "a", Kind: envelope.AssistantText, Ephemeral: true, Text: "So far"}
	p.write(p.s)
	p.write(p.s, snapshot)
	p.lacks(p.s, "a")
	p.equal("the threads", []string{}, p.list(p.s, store.Query{}))
	envs := thread("a", 2)
	p.write(p.s, snapshot, envs[0], snapshot, envs[1], snapshot)
	p.holds(p.s, envs...)
}

func checkBadEnvelopes(p *probe) {
	for name, e := range map[string]envelope.Envelope{
		"no thread":               say("", 0, "Hello."),
		"an id that is not UTF-8": say("\xff", 0, "Hello."),
		"a negative seq":          say("a", -1, "Hello."),
		"details that are broken": {ThreadID: "a", Details: []byte("{")},
	} {
		if p.s.Write(p.ctx, []envelope.Envelope{e}) == nil {
			p.Errorf("Write accepted an envelope with %s", name)
		}
	}
	p.equal("the threads", []string{}, p.list(p.s, store.Query{}))
}

func checkRewrites(p *probe) {
	envs, s := thread("a", 8), p.open()
	envs[1] = envelope.Envelope{ThreadID: "a", Seq: 1, Kind: envelope.TokenUsage, InputTokens: 7, Details: []byte(`{ "a": 1 }`)}
	envs[2].Kind = envelope.AssistantText
	envs[2].Text = "Not UTF-8: \xff"
	p.write(p.s, envs[:4]...)
	p.write(p.s, envs[:4]...)
	p.write(s, envs[1])
	p.write(s, p.history(s, "a", 0)...)
	p.holds(s, envs[:4]...)
	p.write(s, envs[2:6]...)
	p.write(p.s, envs[6], envs[6], envs[0], envs[7])
	p.holds(s, envs...)
}

// conflict fails the test unless Write refuses batch at seq, expecting next.
func (p *probe) conflict(s store.Store, seq, next int64, batch ...envelope.Envelope) {
	p.Helper()
	err := s.Write(p.ctx, batch)
	got, ok := errors.AsType[*store.ConflictError](err)
	if !ok || !errors.Is(err, steno.ErrConflict) {
		p.Fatalf("Write returned %v, want a conflict at seq %d", err, seq)
	}
	p.equal("the conflict", store.ConflictError{ThreadID: batch[0].ThreadID, Seq: seq, NextSeq: next}, *got)
}

func checkConflicts(p *probe) {
	envs := thread("a", 6)
	p.conflict(p.s, 1, 0, envs[1])
	p.lacks(p.s, "a")
	p.write(p.s, envs[:3]...)
	unknown := envs[2]
	unknown.Unknown = []byte(`{"later":1}`)
	for _, s := range []store.Store{p.s, p.open()} {
		p.conflict(s, 0, 3, say("a", 0, "Other."))
		p.conflict(s, 2, 3, unknown)
		p.conflict(s, 2, 3, envs[1], say("a", 2, "Other."), envs[3])
		p.conflict(s, 4, 3, envs[4])
		p.holds(s, envs[:3]...)
	}
	for _, batch := range [][]envelope.Envelope{{envs[3], envs[5]}, {envs[3], say("a", 3, "Other.")}} {
		if err := p.s.Write(p.ctx, batch); !errors.Is(err, steno.ErrConflict) {
			p.Fatalf("a batch at odds with itself: got %v, want a conflict", err)
		}
		p.holds(p.s, envs[:min(max(len(p.history(p.s, "a", 0)), 3), 4)]...)
	}
	p.write(p.s, envs...)
	p.holds(p.s, envs...)
}

// lacks fails the test if there is any sign of a thread.
func (p *probe) lacks(s store.Store, id string) {
	p.Helper()
	if _, err := s.Thread(p.ctx, id); !errors.Is(err, store.ErrNotFound) {
		p.Fatalf("Thread(%q) returned %v, want ErrNotFound", id, err)
	}
	p.equal("the length of a missing thread", 0, len(p.history(s, id, 0)))
	if err := s.Delete(p.ctx, id); !errors.Is(err, store.ErrNotFound) {
		p.Fatalf("Delete(%q) returned %v, want ErrNotFound", id, err)
	}
}

// The first handle must not go by what it remembers of the thread.
func checkDelete(p *probe) {
	kept, s := thread("ab", 2), p.open()
	p.write(p.s, append(thread("a", 5), kept...)...)
	for _, deleter := range []store.Store{s, p.s} {
		next := len(p.history(p.s, "a", 0))
		p.must("Delete", deleter.Delete(p.ctx, "a"))
		p.conflict(p.s, int64(next), 0, say("a", next, "Too late."))
		p.lacks(p.s, "a")
		p.lacks(s, "a")
		p.equal("the threads", []string{"ab"}, p.list(s, store.Query{}))
		anew := []envelope.Envelope{say("a", 0, fmt.Sprint("Anew after ", next)), say("a", 1, "More.")}
		p.write(p.s, anew...)
		p.holds(s, anew...)
	}
	p.holds(s, kept...)
}

func checkEndedContext(p *probe) {
	envs := thread("a", 2)
	p.write(p.s, envs[0])
	ended, cancel := context.WithCancel(p.ctx)
	cancel()
	if err := p.s.Write(ended, envs[1:]); err == nil {
		p.holds(p.s, envs...)
	} else if !errors.Is(err, context.Canceled) {
		p.Errorf("Write returned %v, want the context's error", err)
	}
	if got, err := collect(p.s.History(ended, "a", 0)); err == nil && len(got) == 0 {
		p.Error("History passed a thread off as empty")
	}
	if _, err := p.s.Thread(ended, "a"); errors.Is(err, store.ErrNotFound) {
		p.Error("Thread passed a thread off as missing")
	}
	p.write(p.s, envs...)
	p.holds(p.s, envs...)
}

func checkClose(p *probe) {
	envs, s := thread("a", 2), p.open()
	p.write(p.s, envs[0])
	changes, err := p.s.Watch(p.ctx)
	p.must("Watch", err)
	watched := make(chan error, 1)
	go func() {
		_, err := collect(changes)
		watched <- err
	}()
	p.must("Close", p.s.Close())
	if err := <-watched; !errors.Is(err, store.ErrClosed) {
		p.Errorf("Close ended a watch with %v, not ErrClosed", err)
	}
	errs := map[string]error{"Write": p.s.Write(p.ctx, envs[1:]), "Delete": p.s.Delete(p.ctx, "a")}
	_, errs["History"] = collect(p.s.History(p.ctx, "a", 0))
	_, errs["List"] = collect(p.s.List(p.ctx, store.Query{}))
	_, errs["Thread"] = p.s.Thread(p.ctx, "a")
	_, errs["Watch"] = p.s.Watch(p.ctx)
	for method, err := range errs {
		if !errors.Is(err, store.ErrClosed) {
			p.Errorf("%s after Close returned %v, not ErrClosed", method, err)
		}
	}
	p.holds(s, envs[0])
}
