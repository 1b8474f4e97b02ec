package storetest

import (
	"errors"
	"fmt"
	"sync"

	"github.com/steno/steno"
	"github.com/steno/steno/envelope"
	"github.com/steno/steno/store"
)

// racers returns four handles, of which two are the same.
func (p *probe) racers() []store.Store {
	return []store.Store{p.s, p.s, p.open(), p.open()}
}

// race calls run for each handle at once.
func race(handles []store.Store, run func(i int, s store.Store) error) []error {
	errs := make([]error, len(handles))
	var wg sync.WaitGroup
	for i, s := range handles {
		wg.Go(func() { errs[i] = run(i, s) })
	}
	wg.Wait()
	return errs
}

func checkRacingWriters(p *probe) {
	handles := p.racers()
	var won []envelope.Envelope
	for seq := range 15 {
		offer := func(i int) envelope.Envelope { return say("a", seq, fmt.Sprint("From writer ", i)) }
		for i, err := range race(handles, func(i int, s store.Store) error { return s.Write(p.ctx, []envelope.Envelope{offer(i)}) }) {
			if err == nil {
				won = append(won, offer(i))
			} else if !errors.Is(err, steno.ErrConflict) {
				p.must("Write", err)
			}
		}
		p.equal(fmt.Sprint("the writes that succeeded up to seq ", seq), seq+1, len(won))
	}
	p.holds(p.s, won...)
}

func checkRacingRewrites(p *probe) {
	envs := thread("a", 24)
	p.must("writing the same envelopes at once", errors.Join(race(p.racers(), func(i int, s store.Store) error {
		for seq := 0; seq < len(envs); seq += i + 1 {
			if err := s.Write(p.ctx, envs[seq:seq+i+1]); err != nil {
				return err
			}
		}
		return nil
	})...))
	p.holds(p.s, envs...)
}

// Each handle writes its own thread, and reads another's between writes.
func checkReadersDuringWrites(p *probe) {
	const length, step = 30, 3
	handles := p.racers()
	p.must("reading during writes", errors.Join(race(handles, func(i int, s store.Store) error {
		own, other := thread(fmt.Sprint(i), length), fmt.Sprint((i+1)%len(handles))
		for seq := 0; seq < length; seq += step {
			if err := s.Write(p.ctx, own[seq:seq+step]); err != nil {
				return err
			}
			t, err := s.Thread(p.ctx, other)
			if err != nil && !errors.Is(err, store.ErrNotFound) {
				return err
			}
			got, err := collect(s.History(p.ctx, other, 0))
			if err != nil {
				return err
			}
			if int64(len(got)) < t.NextSeq {
				return fmt.Errorf("thread %s stands at %d, and then has %d envelopes", other, t.NextSeq, len(got))
			}
			for n, want := range thread(other, len(got)) {
				if got[n].Seq != want.Seq || got[n].Text != want.Text {
					return fmt.Errorf("thread %s has seq %d, %q in place %d", other, got[n].Seq, got[n].Text, n)
				}
			}
		}
		return nil
	})...))
	for i := range handles {
		p.holds(p.s, thread(fmt.Sprint(i), length)...)
	}
}
