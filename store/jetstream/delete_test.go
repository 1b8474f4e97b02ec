package jetstream_test

import (
	"bytes"
	"encoding/base64"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"

	"github.com/steno/steno/envelope"
	"github.com/steno/steno/internal/testkit/testenv"
)

func message(id string, seq int, text string) []envelope.Envelope {
	return []envelope.Envelope{{ThreadID: id, Seq: int64(seq), Kind: envelope.AssistantText, Text: text}}
}

func TestDeletedContentLeavesTheServersFiles(t *testing.T) {
	t.Parallel()
	server := testenv.NATS(t)
	s := open(t, server.URL)
	onDisk := func(text string) (found bool) {
		must(t, filepath.WalkDir(server.Dir(), func(path string, d fs.DirEntry, err error) error {
			if err == nil && !d.IsDir() {
				content, _ := os.ReadFile(path) // the server may have removed it
				found = found || bytes.Contains(content, []byte(text))
			}
			return nil
		}))
		return found
	}
	const runs = 20
	for seq := range runs {
		must(t, s.Write(t.Context(), append(message("a", seq, "Private."), message("b", seq, "Public.")...)))
	}
	must(t, s.Write(t.Context(), message("a", runs, strings.Repeat("Private.", 1<<17))))
	must(t, s.Delete(t.Context(), "a"))
	if onDisk("Private.") || !onDisk("Public.") {
		t.Errorf("the files have the deleted thread: %t; the other: %t", onDisk("Private."), onDisk("Public."))
	}
}

func TestAThreadBegunAnewHasNothingThatAKilledDeleteLeft(t *testing.T) {
	t.Parallel()
	url := testenv.NATS(t).URL
	s, js := open(t, url), admin(t, url)
	const runs = 20 // more than a reader fetches back from the head
	for seq := range runs {
		must(t, s.Write(t.Context(), message("a", seq, "Old.")))
	}
	first, err := stream(t, js).GetMsg(t.Context(), 1)
	must(t, err)
	tombstone := base64.StdEncoding.EncodeToString([]byte(`{"thread":{"id":"a"},"prev":20}`))
	_, err = js.PublishMsg(t.Context(), &nats.Msg{Subject: first.Subject, Header: nats.Header{"Steno-Run": {tombstone}}})
	must(t, err)
	for seq := range runs {
		must(t, s.Write(t.Context(), message("a", seq, "New.")))
	}
	for e, err := range s.History(t.Context(), "a", 0) {
		if must(t, err); e.Text != "New." {
			t.Fatalf("seq %d is %q", e.Seq, e.Text)
		}
	}
}
