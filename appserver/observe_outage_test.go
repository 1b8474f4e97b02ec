package appserver_test

import (
	"context"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/steno/steno"
	"github.com/steno/steno/appserver"
	"github.com/steno/steno/envelope"
)

func (all transcript) wantUnobserved(t *testing.T, turns ...*appserver.Turn) {
	t.Helper()
	var got, want []string
	for _, note := range all.notes(envelope.NoteUnobserved) {
		got = append(got, note.TurnID)
	}
	for _, turn := range turns {
		want = append(want, turn.ID())
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("the unobserved turns (-want +got):\n%s", diff)
	}
}

func TestAnObserverMarksTheTurnsOfItsOutages(t *testing.T) {
	eachCodex(t, func(t *testing.T, bin string) {
		p := newPost(t, bin)
		thread := p.used(nil)
		link := newRelay(t, p.url)
		o := observe(t, link.url, appserver.ObserveOptions{})
		o.awaitLog(following, 1)
		link.cut() // with no turn in it
		link.mend()
		o.awaitLog(following, 2)

		cutInto, hold := p.hold(plainly(thread))
		o.awaitKind(thread.ID(), envelope.TurnStarted, 2)
		link.cut()
		hold.Release()
		p.ok(cutInto.Wait(p.ctx))
		within := p.run(thread, "Within.")
		other := p.thread(nil)
		unknown := p.run(other, "Elsewhere.")
		gone := p.thread(nil)
		unloaded := p.run(gone, "In passing.")
		p.unload(gone)
		link.mend()
		o.awaitLog(following, 4)
		o.awaitKind(gone.ID(), envelope.TurnEnded, 1).wantUnobserved(t, unloaded)
		p.run(thread, "After.")
		o.awaitKind(thread.ID(), envelope.TurnEnded, 4)
		o.stop()
		o.read(thread.ID()).wantUnobserved(t, cutInto, within)
		o.read(other.ID()).wantUnobserved(t, unknown)

		stopped := p.run(other, "While stopped.")
		ctx, cancel := context.WithCancel(p.ctx)
		rec := steno.New(steno.Tee(o.store, steno.SinkFunc(func(_ context.Context, batch []envelope.Envelope) error {
			if len(transcript(batch).kind(envelope.TurnEnded)) > 0 {
				cancel()
			}
			return nil
		})), &steno.Options{Emit: true})
		p.ok(appserver.Observe(ctx, rec, p.url, &appserver.ObserveOptions{ThreadID: other.ID()}))
		p.ok(rec.Detach(p.ctx))
		o.read(other.ID()).wantUnobserved(t, unknown, stopped)
	})
}
