package proxy

import "testing"

func TestATurnIsKnownBeforeItsFirstItem(t *testing.T) {
	var all threads
	all.follow(passedLine{dir: recv, text: []byte(`{"method":"turn/started","params":{"threadId":"a","turn":{"id":"first"}}}`)})
	if got := all.byID["a"]; got.lastTurn != "first" || !got.running {
		t.Errorf("got %+v", got)
	}
}
