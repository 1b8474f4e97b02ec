package sqlite

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/steno/steno"
	"github.com/steno/steno/envelope"
	"github.com/steno/steno/store"
)

func TestABlockAndItsWordsLeaveTheFiles(t *testing.T) {
	path := tempPath(t)
	s := open(t, path)
	const threads = 20
	secrets := make([][]byte, threads)
	for i := range threads {
		secrets[i] = bytes.ToLower([]byte(rand.Text()))
		envs := messages(fmt.Sprint(i), 0, 2+i*9)
		envs[1].Text = string(secrets[i])
		envs[1].Kind = envelope.TurnEnded
		must(t, s.Write(t.Context(), envs))
	}
	_, err := s.Search(t.Context(), store.Search{Words: "said"})
	must(t, err, s.writer.emptyLog())
	for i := range threads {
		var frame []byte
		must(t, s.db.QueryRow(`SELECT zstd FROM blocks, threads WHERE thread = n AND id = ?`, fmt.Sprint(i)).Scan(&frame))
		stored := func() (block, word bool) {
			all := files(t, filepath.Dir(path))
			block = bytes.Contains(append(all["steno.db"], all["steno.db-wal"]...), frame[:200])
			return block, bytes.Contains(all["steno.db-search"], secrets[i][6:]) // FTS5 shares the first letters of words
		}
		if block, word := stored(); !block || !word {
			t.Fatalf("before: thread %d's block is there: %t; its word: %t", i, block, word)
		}
		if i%2 == 0 {
			must(t, s.Delete(t.Context(), fmt.Sprint(i)))
		} else {
			_, err := s.Rewrite(t.Context(), fmt.Sprint(i), store.KeepBills())
			must(t, err, s.Erase(t.Context()))
		}
		if block, word := stored(); block || word {
			t.Errorf("after: thread %d's block is there: %t; its word: %t", i, block, word)
		}
	}
	must(t, s.Check(t.Context()))
}

func TestSearchFollowsAStoreThatWasRestoredFromABackup(t *testing.T) {
	path := tempPath(t)
	backup := tempPath(t)
	for _, word := range []string{"lost", "found"} {
		s := open(t, path)
		envs := messages("a", 0, 2)
		envs[1].Text = word
		must(t, s.Write(t.Context(), envs[:1]), s.Backup(t.Context(), backup), s.Write(t.Context(), envs[1:]))
		if hits, err := s.Search(t.Context(), store.Search{Words: word}); len(hits) != 1 {
			t.Errorf("%s: got %v, %v", word, hits, err)
		}
		must(t, s.Close(), os.Rename(backup, path))
	}
}

func TestADamagedIndexIsMadeAnew(t *testing.T) {
	path := tempPath(t)
	s := open(t, path)
	must(t, s.Write(t.Context(), messages("a", 0, 1)), writeFile(path+searchSuffix, bytes.Repeat([]byte("Noise."), 999)))
	hits, err := s.Search(t.Context(), store.Search{Words: "said"})
	if must(t, err); len(hits) != 1 {
		t.Errorf("got %v", hits)
	}
}

func TestASearchTellsOfDamageInWhatItCovers(t *testing.T) {
	path := tempPath(t)
	s := open(t, path)
	must(t, s.Write(t.Context(), append(messages("a", 0, 1), messages("b", 0, 1)...)))
	raw(t, path, "UPDATE envelopes SET crc = 0 WHERE thread = 1")
	for range 2 {
		if hits, err := s.Search(t.Context(), store.Search{Words: "said"}); len(hits) != 1 || !errors.Is(err, store.ErrDamaged) {
			t.Errorf("got %v, %v", hits, err)
		}
	}
	_, err := s.Search(t.Context(), store.Search{Words: "said", Allow: func(t store.Thread) bool { return t.ID == "b" }})
	must(t, err)
}

func TestCheckFindsWhatIsDerivedWronglyAndRebuildMendsIt(t *testing.T) {
	for want, statement := range map[string]string{
		"the bills kept":   "UPDATE statements SET charges = (SELECT charges FROM statements WHERE thread = 2)",
		"the summary of":   "UPDATE threads SET summary = '{' WHERE n = 1",
		"lacks the thread": "DELETE FROM threads WHERE n = 1",
	} {
		path := tempPath(t)
		s := open(t, path)
		envs := append(messages("a", 0, 2), messages("b", 0, 1)...)
		envs[1].Kind = envelope.TokenUsage
		envs[1].InputTokens = 7
		must(t, s.Write(t.Context(), envs), s.Check(t.Context()))
		raw(t, path, statement)
		says(t, s.Check(t.Context()), want)
		must(t, s.Rebuild(t.Context()), s.Check(t.Context()))
		if got := history(t, s, "a"); len(got) != 2 {
			t.Errorf("%s: %d envelopes", statement, len(got))
		}
	}
}

func TestALockThatLastsIsAStall(t *testing.T) {
	path := tempPath(t)
	must(t, open(t, path).Close())
	s, err := Open(t.Context(), path, &Options{StallTimeout: 200 * time.Millisecond})
	must(t, err)
	raw(t, path, "BEGIN IMMEDIATE")
	if err := s.Write(t.Context(), messages("a", 0, 1)); !errors.Is(err, steno.ErrStalled) {
		t.Errorf("got %v", err)
	}
	must(t, s.Close())
}
