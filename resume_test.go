package steno_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/steno/steno"
	"github.com/steno/steno/envelope"
	"github.com/steno/steno/internal/keys"
	"github.com/steno/steno/internal/testkit/corpus"
	"github.com/steno/steno/usage"
)

// archive is a tape with a history, which refuses a seq that it has.
type archive struct{ tape }

func (s *archive) thread(id string) []envelope.Envelope {
	return slices.DeleteFunc(s.lane(false), func(e envelope.Envelope) bool { return e.ThreadID != id })
}

func (s *archive) Write(ctx context.Context, batch []envelope.Envelope) error {
	for i, e := range batch {
		if !e.Ephemeral && e.Seq != int64(len(s.thread(e.ThreadID))) {
			return steno.ErrConflict
		}
		if err := s.tape.Write(ctx, batch[i:i+1]); err != nil {
			return err
		}
	}
	return nil
}

func (s *archive) History(_ context.Context, id string, from int64) iter.Seq2[envelope.Envelope, error] {
	return func(yield func(envelope.Envelope, error) bool) {
		for _, e := range s.thread(id)[from:] {
			if !yield(e, nil) {
				return
			}
		}
	}
}

func recordStream(t testing.TB, sink steno.Sink, stream []byte) {
	t.Helper()
	rec := steno.New(sink, &steno.Options{Emit: true, NoEphemeral: true})
	for line := range bytes.Lines(stream) {
		noError(t, rec.Received(t.Context(), line))
	}
	noError(t, rec.Close(t.Context()))
}

func TestARerunFromAnyPrefixLeavesOneCopy(t *testing.T) {
	for _, scenarios := range [][]string{
		{"0.177.3/subagent"}, {"0.147.0/command-background"}, {"0.177.3/review-raw-events"},
		{"0.147.0/resume-stale-usage-first", "0.147.0/resume-stale-usage"},
		{"0.177.3/resume-killed-first", "0.177.3/resume-killed"},
	} {
		var streams [][]byte
		for _, name := range scenarios {
			streams = append(streams, corpus.Get(t, name).Stream(t))
		}
		recordAll := func(sink *archive) []envelope.Envelope {
			for _, stream := range streams {
				recordStream(t, sink, stream)
			}
			return sink.envelopes
		}
		want := recordAll(&archive{})
		if faults := corpus.Faults(want); faults != nil {
			t.Errorf("%s: %v", scenarios, faults)
		}
		for n := 1; n <= len(want); n++ {
			if diff := cmp.Diff(want, recordAll(&archive{tape{envelopes: slices.Clone(want[:n])}})); diff != "" {
				t.Fatalf("%s, from %d envelopes: %s", scenarios, n, diff)
			}
		}
	}
}

func TestAResumeClosesWhatACrashLeftOpen(t *testing.T) {
	const crashed = `{"method":"item/started","params":{"threadId":"th","turnId":"t1","item":{"type":"commandExecution","id":"c"},"startedAtMs":1000}}`
	const clock = `{"method":"configWarning","emittedAtMs":2000}` + "\n"
	resumed := func(status string) string {
		return clock + `{"id":1,"result":{"thread":{"id":"th","preview":"x","status":{"type":"` + status + `"}},"model":"m"}}`
	}
	closed := []string{"tool_result true", "system_note false", "turn_ended true"}
	for next, want := range map[string][]string{
		resumed("idle"):   closed,
		resumed("active"): nil,
		`{"method":"turn/completed","params":{"threadId":"th","turn":{"id":"t2","status":"completed"}}}`: append(closed, "turn_started false", "turn_ended false"),
	} {
		var sink archive
		recordStream(t, &sink, []byte(crashed))
		sink.envelopes = sink.envelopes[:3] // as far as the call
		recordStream(t, &sink, []byte(next))
		var got []string
		for _, e := range sink.envelopes[3:] {
			got = append(got, fmt.Sprint(e.Kind, " ", e.Provisional()))
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s: %s", next, diff)
		}
	}
}

type positioned struct {
	tape
	at steno.Position
}

func (s *positioned) Position(context.Context, string) (steno.Position, error) { return s.at, nil }

func TestAPositionCarriesOnTheCountAndTheBill(t *testing.T) {
	first := &positioned{at: steno.Position{NextSeq: 7, Total: &usage.Tokens{Input: 100}, Model: "m"}}
	var second tape
	// No item comes before this bill, so only the stored total shows that it is new.
	recordStream(t, steno.Tee(first, &second), []byte(strings.Join([]string{
		`{"method":"turn/started","params":{"threadId":"th","turn":{"id":"t"}}}`,
		`{"method":"thread/tokenUsage/updated","params":{"threadId":"th","tokenUsage":{"total":{"inputTokens":130},"last":{"inputTokens":30}}}}`,
	}, "\n")))
	if e := second.envelopes[1]; e.Seq != 8 || e.InputTokens != 30 || e.Model != "m" || !cmp.Equal(first.envelopes, second.envelopes) {
		t.Errorf("got %+v", second.envelopes)
	}
}

func TestTheLoserOfAConflictGoesOn(t *testing.T) {
	recording := corpus.Get(t, "0.177.3/multi-turn")
	var sink archive
	options := &steno.Options{Emit: true, NoEphemeral: true}
	recorders := []*steno.Recorder{steno.New(&sink, options), steno.New(&sink, options)}
	for line := range bytes.Lines(recording.Stream(t)) {
		slices.Reverse(recorders)
		for _, rec := range recorders {
			noError(t, rec.Received(t.Context(), line), rec.Flush(t.Context()))
		}
	}
	noError(t, recorders[0].Close(t.Context()), recorders[1].Close(t.Context()))
	recording.Check(t, sink.envelopes)
	if a, b := recorders[0].Stats(), recorders[1].Stats(); a.Canonical == 0 || b.Canonical == 0 || a.Duplicates != b.Canonical {
		t.Errorf("the recorders did not take turns: %+v, %+v", a, b)
	}
}

func TestABillMatchesByEitherIdentity(t *testing.T) {
	bill := func(response string, total int64) envelope.Envelope {
		e := envelope.Envelope{Kind: envelope.TokenUsage, ThreadID: "th", TurnID: "t", Key: fmt.Sprint(response, total), InputTokens: 5}
		detail := envelope.Detail{ResponseID: response}
		if total > 0 {
			detail.Total = &usage.Tokens{Input: total}
		}
		e.SetDetail(detail)
		return e
	}
	for name, tc := range map[string]struct {
		bills []envelope.Envelope
		want  int
	}{
		"response, then total":    {[]envelope.Envelope{bill("r1", 5), bill("", 5), bill("", 10)}, 2},
		"total, then response":    {[]envelope.Envelope{bill("", 5), bill("r1", 5), bill("r2", 10)}, 2},
		"responses of equal cost": {[]envelope.Envelope{bill("r1", 0), bill("r2", 0)}, 2},
		"by cost, and only once":  {[]envelope.Envelope{bill("r1", 0), bill("", 50), bill("", 55), bill("", 50)}, 2},
	} {
		var sink tape
		rec := steno.New(&sink, &steno.Options{Emit: true, Redact: func(e *envelope.Envelope) { e.Details = nil }})
		noError(t, rec.Append(t.Context(), tc.bills...), rec.Close(t.Context()))
		if got := len(sink.envelopes) - 1; got != tc.want {
			t.Errorf("%s: %d bills, want %d", name, got, tc.want)
		}
	}
}

func TestALaterSinkOfATeeCannotConflictQuietly(t *testing.T) {
	refuses := steno.SinkFunc(func(context.Context, []envelope.Envelope) error { return steno.ErrConflict })
	rec := steno.New(steno.Tee(&archive{}, refuses), &steno.Options{Emit: true})
	if err := errors.Join(rec.Received(t.Context(), titleLine(1)), rec.Close(t.Context())); err == nil {
		t.Error("no error")
	}
}

func TestATeePassesOnWhatAnotherRecorderStores(t *testing.T) {
	recording := corpus.Get(t, "0.177.3/multi-turn")
	var stored archive
	var shown tape
	options := &steno.Options{Emit: true, NoEphemeral: true, Redact: func(e *envelope.Envelope) { e.Time = time.Unix(1<<33, 0) }}
	recorders := []*steno.Recorder{steno.New(steno.Tee(&stored, &shown), options), steno.New(&stored, options)}
	for line := range bytes.Lines(recording.Stream(t)) {
		slices.Reverse(recorders)
		for _, rec := range recorders {
			noError(t, rec.Received(t.Context(), line), rec.Flush(t.Context()))
		}
	}
	noError(t, recorders[0].Close(t.Context()), recorders[1].Close(t.Context()))
	if diff := cmp.Diff(stored.envelopes, shown.envelopes); diff != "" || len(shown.envelopes) == 0 {
		t.Errorf("the later sink (-stored +got):\n%s", diff)
	}
}

// The recorder is killed at any line, and another takes over at the last resume.
func TestTokensSpentOutOfSightAreBilledOnce(t *testing.T) {
	for _, name := range []string{"0.147.0/resume-live", "0.177.3/resume-live", "0.177.3/raw-resume-live"} {
		lines := slices.Collect(bytes.Lines(corpus.Get(t, name).Stream(t)))
		resume := 0
		for i, line := range lines {
			if bytes.Contains(line, []byte(`"result":{"thread"`)) {
				resume = i
			}
		}
		var whole archive
		recordStream(t, &whole, bytes.Join(lines, nil))
		var first archive
		recordStream(t, &first, bytes.Join(lines[:resume], nil))
		firstBill := slices.IndexFunc(first.envelopes, func(e envelope.Envelope) bool { return e.Kind == envelope.Usage })
		for n := firstBill + 1; n <= len(first.envelopes); n++ {
			sink := archive{tape{envelopes: slices.Clone(first.envelopes[:n])}}
			recordStream(t, &sink, bytes.Join(lines[resume:], nil))
			if got, want := billed(sink.envelopes), billed(whole.envelopes); got != want {
				t.Errorf("%s, killed after %d envelopes: billed %v, want %v", name, n, got, want)
			}
			missed := billed(first.envelopes[n:]) != usage.Tokens{}
			if missed && !slices.ContainsFunc(sink.envelopes, func(e envelope.Envelope) bool { return e.Note == envelope.NoteGap }) {
				t.Errorf("%s, killed after %d envelopes: no gap note", name, n)
			}

			// History then brings the bills themselves, which adds nothing.
			rec := steno.New(&sink, &steno.Options{Emit: true})
			for _, e := range whole.envelopes {
				e.Recovered = true
				noError(t, rec.Append(t.Context(), e))
			}
			if noError(t, rec.Close(t.Context())); billed(sink.envelopes) != billed(whole.envelopes) {
				t.Errorf("%s, killed after %d envelopes and healed: billed %v", name, n, billed(sink.envelopes))
			}
		}
	}
}

func billed(envelopes []envelope.Envelope) (sum usage.Tokens) {
	for _, e := range envelopes {
		sum = sum.Add(e.Tokens())
	}
	return sum
}

func TestAnItemWithoutItsIDMatchesByItsPlace(t *testing.T) {
	said := func(id string, second int64) envelope.Envelope {
		return envelope.Envelope{
			Kind: envelope.UserMessage, ThreadID: "th", TurnID: "t", ItemID: id, Text: "go on",
			Time: time.Unix(second, 0), Recovered: keys.IsUnnamed(id),
		}
	}
	first, second := keys.Unnamed(envelope.UserMessage, "go on", 0), keys.Unnamed(envelope.UserMessage, "go on", 1)
	for name, tc := range map[string]struct {
		messages []envelope.Envelope
		want     int
	}{
		"live, then history":      {[]envelope.Envelope{said("a", 10), said(first, 10), said(first, 10)}, 1},
		"history, then live":      {[]envelope.Envelope{said(first, 10), said("a", 10)}, 1},
		"history has it twice":    {[]envelope.Envelope{said("a", 10), said(first, 10), said(second, 20)}, 2},
		"it is said again, later": {[]envelope.Envelope{said(first, 10), said("b", 20)}, 2},
	} {
		var sink tape
		rec := steno.New(&sink, &steno.Options{Emit: true})
		noError(t, rec.Append(t.Context(), tc.messages...), rec.Close(t.Context()))
		if got := len(sink.envelopes) - 1; got != tc.want {
			t.Errorf("%s: %d messages, want %d", name, got, tc.want)
		}
	}
}

func TestDetachLeavesARunningTurnToTheNextRecorder(t *testing.T) {
	stream := corpus.Get(t, "0.147.0/command-background").Stream(t)
	var whole, sink archive
	recordStream(t, &whole, stream)

	rec := steno.New(&sink, &steno.Options{Emit: true, NoEphemeral: true})
	for line := range bytes.Lines(stream) {
		noError(t, rec.Received(t.Context(), line))
		if bytes.Contains(line, []byte(`"commandExecution"`)) {
			break
		}
	}
	noError(t, rec.Detach(t.Context()))
	noError(t, rec.Close(t.Context()))
	if last := sink.envelopes[len(sink.envelopes)-1]; last.Kind != envelope.ToolCall {
		t.Errorf("the transcript ends with a %s, want the call that is running", last.Kind)
	}
	if err := rec.End(t.Context()); !errors.Is(err, steno.ErrClosed) {
		t.Errorf("a detached recorder returns %v, want ErrClosed", err)
	}
	recordStream(t, &sink, stream)
	if diff := cmp.Diff(whole.envelopes, sink.envelopes); diff != "" {
		t.Errorf("the completed transcript differs (-want +got):\n%s", diff)
	}
}

func TestACalledInitializeIsANewConnection(t *testing.T) {
	var transcripts [2]tape
	for i, initialize := range []func(*steno.Recorder) error{
		func(rec *steno.Recorder) error {
			return rec.Sent(t.Context(), []byte(`{"id":1,"method":"initialize"}`))
		},
		func(rec *steno.Recorder) error { return rec.Called(t.Context(), "initialize", nil, nil) },
	} {
		rec := steno.New(&transcripts[i], &steno.Options{Emit: true, NoEphemeral: true})
		receive := func(line []byte) { noError(t, rec.Received(t.Context(), line)) }
		receive([]byte(threadStarted))
		playTurn(receive, "t1", 10)
		noError(t, initialize(rec))
		playTurn(receive, "t3", 50) // after a turn that was missed
		noError(t, rec.Close(t.Context()))
	}
	if diff := cmp.Diff(transcripts[0].envelopes, transcripts[1].envelopes); diff != "" {
		t.Errorf("(-Sent +Called):\n%s", diff)
	}
}
