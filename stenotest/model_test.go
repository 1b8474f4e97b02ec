package stenotest_test

import (
	"context"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tidwall/gjson"
	"go.uber.org/goleak"

	"github.com/steno/steno/stenotest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func post(ctx context.Context, model *stenotest.Model, path, body string) *httptest.ResponseRecorder {
	w := httptest.NewRecorder()
	model.ServeHTTP(w, httptest.NewRequestWithContext(ctx, http.MethodPost, path, strings.NewReader(body)))
	return w
}

func deltas(w *httptest.ResponseRecorder) []string {
	var deltas []string
	for line := range strings.Lines(w.Body.String()) {
		if data, ok := strings.CutPrefix(line, "data: "); ok && gjson.Get(data, "delta").Exists() {
			deltas = append(deltas, gjson.Get(data, "delta").Str)
		}
	}
	return deltas
}

func TestTextIsCutIntoDeltas(t *testing.T) {
	abc := stenotest.Say("abç")
	for name, c := range map[string]struct {
		text stenotest.Text
		want []string
	}{
		"default":              {abc, []string{"abç"}},
		"uneven":               {abc.Deltas(2), []string{"a", "bç"}},
		"more than characters": {abc.Deltas(9), []string{"a", "b", "ç"}},
		"none":                 {abc.Deltas(0), nil},
		"negative":             {abc.Deltas(-1), nil},
		"empty":                {stenotest.Say(""), nil},
		"cut before the first": {abc.Deltas(3).After(0, stenotest.Cut()), nil},
		"cut in the middle":    {abc.Deltas(3).After(2, stenotest.Cut()), []string{"a", "b"}},
		"cut beyond the last":  {abc.After(5, stenotest.Cut()), []string{"abç"}},
	} {
		model := stenotest.Script(stenotest.Reply{c.text})
		equal(t, name, deltas(post(t.Context(), model, "/responses", "{}")), c.want)
	}
}

func TestPaceEndsWithHangUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), 150*time.Second)
		defer cancel()
		model := stenotest.Script(stenotest.Reply{stenotest.Bill{Input: 1}, stenotest.Say("abcd").Deltas(4).Pace(time.Minute)})
		began := time.Now()
		equal(t, "deltas", deltas(post(ctx, model, "/responses", "{}")), []string{"a", "b"})
		equal(t, "time", time.Since(began), 150*time.Second)
		equal(t, "bill", model.Billed(), map[string]stenotest.Bill{})
	})
}

func TestBillsAddUpByModel(t *testing.T) {
	model := stenotest.Respond(func(stenotest.Request) stenotest.Reply {
		return stenotest.Reply{stenotest.Bill{Input: 10}, stenotest.Bill{Output: 1}}
	})
	for _, name := range []string{"a", "b", "a"} {
		post(t.Context(), model, "/responses", `{"model":"`+name+`"}`)
	}
	equal(t, "bill", model.Billed(), map[string]stenotest.Bill{"a": {Input: 20, Output: 2}, "b": {Input: 10, Output: 1}})
}

func TestBadRequestTakesNoReply(t *testing.T) {
	model := stenotest.Script(stenotest.Reply{stenotest.Say("First.")})
	equal(t, "wrong path", post(t.Context(), model, "/v1/models", "{}").Code, http.StatusNotFound)
	equal(t, "no JSON", post(t.Context(), model, "/responses", "{").Code, http.StatusBadRequest)
	equal(t, "next reply", deltas(post(t.Context(), model, "/responses", "{}")), []string{"First."})
}
