package stenotest_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"

	"github.com/steno/steno/stenotest"
)

// A test hands its model to NewCodex. This example plays Codex's part itself,
// to show what Codex receives.
func Example() {
	model := stenotest.Respond(func(r stenotest.Request) stenotest.Reply {
		return stenotest.Reply{
			stenotest.Say("You said: " + r.Prompt()).Deltas(2),
			stenotest.Bill{Input: 900, Output: 12},
		}
	})

	body := `{"model": "gpt-5.5", "input": [{"role": "user", "content": "Hello."}]}`
	w := httptest.NewRecorder()
	model.ServeHTTP(w, httptest.NewRequest(http.MethodPost, "/v1/responses", strings.NewReader(body)))

	for line := range strings.Lines(w.Body.String()) {
		if event, ok := strings.CutPrefix(line, "event: "); ok {
			fmt.Print(event)
		}
	}
	fmt.Printf("%+v\n", model.Billed())
	// Output:
	// response.created
	// response.output_item.added
	// response.output_text.delta
	// response.output_text.delta
	// response.output_item.done
	// response.completed
	// map[gpt-5.5:{Input:900 Cached:0 CacheWrite:0 Output:12 Reasoning:0}]
}
