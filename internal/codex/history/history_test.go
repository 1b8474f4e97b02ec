package history_test

import (
	"context"
	"errors"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/steno/steno"
	"github.com/steno/steno/appserver"
	"github.com/steno/steno/envelope"
	"github.com/steno/steno/internal/codex/history"
	"github.com/steno/steno/internal/testkit/testenv"
	st "github.com/steno/steno/stenotest"
)

func TestReadTakesWhatItNeedsFromWhatItCanGet(t *testing.T) {
	testenv.EachCodex(t, func(t *testing.T, _, bin string) {
		must := func(err error) {
			t.Helper()
			if err != nil {
				t.Fatal(err)
			}
		}
		ctx, hold, bill := t.Context(), st.NewHold(), st.Bill{Input: 100, Output: 10}
		codex := st.NewCodex(t, bin, st.Script(st.Reply{st.Say("A"), bill}, st.Reply{st.Say("B"), bill}, st.Reply{hold}))
		conn, err := appserver.Dial(ctx, steno.New(nil, nil), testenv.ShareCodex(t, codex.AppServer, testenv.Loopback).URL, &appserver.DialOptions{Experimental: true})
		must(err)
		defer func() { must(conn.Close(ctx)) }()
		thread, err := conn.StartThread(ctx, &appserver.ThreadOptions{Params: map[string]any{"historyMode": "paginated"}})
		must(err)
		_, err = thread.Run(ctx, "a")
		must(err)
		second, err := thread.Run(ctx, "b")
		must(err)
		_, err = thread.Start(ctx, "c", nil)
		must(err)
		<-hold.Reached()
		var read struct{ Thread history.Thread }
		must(conn.Call(ctx, "thread/read", map[string]string{"threadId": thread.ID()}, &read))

		const file, pages = "fs/readFile", "thread/items/list"
		for name, c := range map[string]struct {
			query    history.Query
			refused  []string
			want     string // the texts, with $ for a bill and . for the note that all is there
			unbilled bool
			page     int  // entries, in place of the usual size
			circle   bool // every page is the first
		}{
			"all":                        {want: "aA$bB$c."},
			"from a turn":                {query: history.Query{From: second.ID()}, want: "bB$c"},
			"from a turn gone":           {query: history.Query{From: "gone", Rested: true}, want: "aA$bB$c."},
			"just woken":                 {query: history.Query{From: second.ID(), Rested: true}, refused: []string{file}, want: "bBc"},
			"without the lists":          {refused: []string{pages}, want: "aA$bB$c."},
			"without the file":           {refused: []string{file}, want: "aAbBc", unbilled: true},
			"in small pages":             {page: 1, refused: []string{file}, want: "aAbBc", unbilled: true},
			"in small pages from a turn": {query: history.Query{From: second.ID()}, page: 1, refused: []string{file}, want: "bBc", unbilled: true},
			"in a circle":                {page: 1, circle: true, refused: []string{file}},
			"without any source":         {refused: []string{file, pages}},
		} {
			c.query.Thread = read.Thread
			h, err := history.Read(ctx, func(ctx context.Context, method string, params, result any) error {
				if slices.Contains(c.refused, method) {
					return errors.New("refused")
				}
				if p := params.(map[string]any); c.page > 0 && p["limit"] != nil {
					if p["limit"] = c.page; c.circle {
						delete(p, "cursor")
					}
				}
				return conn.Call(ctx, method, params, result)
			}, c.query)
			var got string
			for i, e := range h.Envelopes {
				switch {
				case e.Kind == envelope.TokenUsage:
					got += "$"
				case e.Note == envelope.NoteGapClosed:
					got += "."
				default:
					got += e.Text
				}
				if !e.Recovered || (i == 0) != (e.Kind == envelope.SessionStarted) {
					t.Errorf("%s: envelope %d is %+v", name, i, e)
				}
			}
			if diff := cmp.Diff(c.want, got); diff != "" || (err != nil) != (c.want == "") || (h.Unbilled != nil) != c.unbilled {
				t.Errorf("%s: error %v, unbilled %v, and (-want +got):\n%s", name, err, h.Unbilled, diff)
			}
		}
	})
}
