package main

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/steno/steno/wirecompat"
)

func TestTransportCarriesBatchesAndAcks(t *testing.T) {
	err := wirecompat.CheckTransport(t.Context(), func(mirror *wirecompat.Server) wirecompat.SendFunc {
		front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			batch, _ := io.ReadAll(r.Body) // the mirror refuses half a batch
			ack, err := mirror.Send(r.Context(), r.URL.Query().Get("thread"), batch)
			if err != nil {
				http.Error(w, err.Error(), http.StatusBadGateway)
				return
			}
			_, _ = w.Write(ack)
		}))
		t.Cleanup(front.Close)
		return endpoint(front.URL).Send
	})
	if err != nil {
		t.Error(err)
	}
}

func TestTranscriptSurvivesAFaultyServer(t *testing.T) {
	const traffic = `{"method":"thread/name/updated","params":{"threadId":"th","threadName":"Fix the build"}}`
	synctest.Test(t, func(t *testing.T) { // so that backing off takes no time
		mirror := &wirecompat.Server{PersistLag: 2}
		mirror.Inject(wirecompat.NoFault, wirecompat.LostBatch, wirecompat.LostAck, wirecompat.Restart)
		if err := run(t.Context(), mirror, strings.NewReader(traffic)); err != nil {
			t.Fatal(err)
		}
		got := mirror.Transcript("th")
		if len(got) != 2 || got[1].Text == nil || *got[1].Text != "Fix the build" {
			t.Errorf("the server has %+v, want a start and the title", got)
		}
	})
}
