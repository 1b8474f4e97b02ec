package main

import (
	"database/sql"
	"encoding/json"
	"errors"
	"strings"
	"testing"

	"github.com/steno/steno/internal/testkit/corpus"
	"github.com/steno/steno/report"
)

// damagedStore returns a store of one thread, on which another program has run statement.
func damagedStore(t *testing.T, statement string) (where, threadID string) {
	t.Helper()
	where = newStorePath(t)
	succeed(t, replayArgs(corpus.Get(t, "0.177.3/hello"), "--store", where)...)
	succeed(t, "verify", "--store", where)
	threadID = succeedJSON[listing](t, "list", "--store", where).Threads[0].ID
	db, err := sql.Open("sqlite", where)
	if err == nil {
		_, err = db.Exec(statement)
		err = errors.Join(err, db.Close())
	}
	if err != nil {
		t.Fatal(err)
	}
	return where, threadID
}

func TestVerifyFindsWhatAnotherProgramChanged(t *testing.T) {
	for statement, says := range map[string]string{
		`DELETE FROM blocks`:                                              "is missing 7 of",
		`DELETE FROM threads`:                                             "lacks the thread of 7",
		`UPDATE blocks SET zstd = zeroblob(length(zstd))`:                 "not as it was written",
		`UPDATE threads SET summary = json_set(summary, '$.next_seq', 1)`: "the summary of thread",
		`UPDATE threads SET id = 'other'`:                                 "the summary of thread",
	} {
		where, _ := damagedStore(t, statement)
		if status, stdout, stderr := invoke(t, "", "verify", "--store", where); status != 1 || !strings.Contains(stdout+stderr, says) {
			t.Errorf("%s: status %d:\n%s%s", statement, status, stdout, stderr)
		}
		var audit report.Audit
		_, stdout, _ := invoke(t, "", "verify", "--json", "--store", where)
		if stdout != "" && (json.Unmarshal([]byte(stdout), &audit) != nil || audit.Complete || !strings.Contains(stdout, says)) {
			t.Errorf("%s: --json hides it:\n%s", statement, stdout)
		}
	}
}

func TestAThreadThatBreaksTheListingCanBeRemoved(t *testing.T) {
	where, id := damagedStore(t, `UPDATE threads SET summary = '{'`)
	for says, args := range map[string][]string{id: {"list"}, "--force": {"rm", id}} {
		if status, _, stderr := invoke(t, "", append(args, "--store", where)...); status != 1 || !strings.Contains(stderr, says) {
			t.Errorf("%q: status %d: %s", args, status, stderr)
		}
	}
	succeed(t, "rm", "--force", "--store", where, id)
	succeed(t, "verify", "--store", where)
}

func TestUsagePrintsWhatItHasAndFailsOnDamage(t *testing.T) {
	for _, statement := range []string{
		`UPDATE blocks SET crc = crc + 1`,
		`DELETE FROM blocks`,
		`UPDATE threads SET summary = '{'`,
	} {
		where, _ := damagedStore(t, statement)
		invoke(t, "", "verify", "--store", where) // until a reader meets the damage, the bills that were kept are whole
		sound := corpus.Get(t, "0.147.0/hello")
		succeed(t, replayArgs(sound, "--store", where)...)
		status, stdout, stderr := invoke(t, "", "usage", "--by", "thread", "--store", where)
		if status != exitFailure || !strings.Contains(stdout, sound.Truth(t).Threads[0].ID) || !strings.Contains(stderr, "damaged") {
			t.Errorf("%s: status %d:\n%s%s", statement, status, stdout, stderr)
		}
	}
}
