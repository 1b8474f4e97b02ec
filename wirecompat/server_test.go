package wirecompat_test

import (
	"bytes"
	"context"
	"fmt"
	"go/build"
	"strings"
	"testing"

	"github.com/steno/steno/wirecompat"
)

func Example() {
	var server wirecompat.Server
	for _, batch := range []string{`[{"seq":0,"kind":"session_started"}]`, `[{"seq":2,"kind":"user_message"}]`} {
		ack, err := server.Send(context.Background(), "thread", []byte(batch))
		fmt.Println(string(ack), err)
	}
	// Output:
	// {"accepted_seq":0,"persisted_seq":0,"expected_next_seq":null,"rejected":false} <nil>
	// {"accepted_seq":0,"persisted_seq":0,"expected_next_seq":1,"rejected":false} <nil>
}

func TestImportsOnlyTheStandardLibrary(t *testing.T) {
	pkg, err := build.ImportDir(".", 0)
	if err != nil || len(pkg.Imports) == 0 {
		t.Fatal(pkg, err)
	}
	for _, path := range pkg.Imports {
		if host, _, _ := strings.Cut(path, "/"); strings.Contains(host, ".") {
			t.Errorf("the mirror imports %s", path)
		}
	}
}

func TestCursorRulesAndFaults(t *testing.T) {
	server := &wirecompat.Server{PersistLag: 1}
	for i, step := range []struct {
		fault       wirecompat.Fault
		batch, want string
	}{
		{wirecompat.LostBatch, `[{"seq":0}]`, "lost"},
		{wirecompat.NoFault, `[]`, `"accepted_seq":-1,"persisted_seq":-1,"expected_next_seq":null`},
		{wirecompat.LostAck, `[{"seq":0,"kind":"session_started"}]`, "lost"},
		{wirecompat.NoFault, `[{"seq":0},{"seq":1}]`, `"accepted_seq":1,"persisted_seq":0,"expected_next_seq":null`},
		{wirecompat.NoFault, `[]`, `"accepted_seq":1,"persisted_seq":0`}, // seq 1 is of no known kind
		{wirecompat.Restart, `[{"seq":2}]`, `"accepted_seq":0,"persisted_seq":0,"expected_next_seq":1`},
		{wirecompat.Reject, `[{"seq":1}]`, `"accepted_seq":-1,"persisted_seq":-1,"expected_next_seq":null,"rejected":true`},
		{wirecompat.NoFault, `[]`, `"rejected":true`},
		{wirecompat.NoFault, `[{"seq":null}]`, "seq is null"},
		{wirecompat.NoFault, `{}`, "not a JSON array"},
	} {
		server.Inject(step.fault)
		ack, err := server.Send(t.Context(), "th", []byte(step.batch))
		if got := fmt.Sprint(string(ack), err); !strings.Contains(got, step.want) {
			t.Errorf("step %d: got %s, want %s", i, got, step.want)
		}
	}
}

func TestOlderServerSkipsPlansBillsAndEphemerals(t *testing.T) {
	const batch = `[{"kind":"session_started","TEXT":"x"},{"kind":"assistant_text","ephemeral":true},
		{"seq":1,"kind":"plan"},{"seq":2,"kind":"token_usage"},{"seq":3,"kind":"turn_ended"},{"seq":4,"kind":"usage"}]`
	for older, want := range map[bool][3]int{false: {4, 1, 1}, true: {2, 3, 0}} {
		s := &wirecompat.Server{Older: older}
		if _, err := s.Send(t.Context(), "th", []byte(batch)); err != nil {
			t.Fatal(err)
		}
		if got := [3]int{len(s.Transcript("th")), len(s.Skipped("th")), len(s.Relayed("th"))}; got != want {
			t.Errorf("older = %t: kept, skipped and relayed %v, want %v", older, got, want)
		}
		if r := s.Transcript("th")[0]; r.ContractVersion != 1 || r.Text != nil {
			t.Errorf("the defaults are %+v", r)
		}
	}
}

func TestCheckLinesNamesTheFault(t *testing.T) {
	const line = `{"contract_version":1,"seq":0,"kind":"session_started","text":null,"thinking_encrypted":false,"tool_call_id":null,"tool_name":null,"tool_input_json":null,"tool_result":null,"tool_is_error":false,"model":null,"cwd":null,"raw_session_id":null,"session_mode":null,"end_reason":null,"context_used_tokens":null,"context_window_tokens":null,"timestamp_iso":null,"ephemeral":false,"item_id":null,"usage_input_tokens":null,"usage_cached_input_tokens":null,"usage_cache_write_input_tokens":null,"usage_output_tokens":null,"usage_reasoning_tokens":null}`
	if err := wirecompat.CheckLines([]byte(line)); err != nil {
		t.Fatal(err)
	}
	for _, c := range [][3]string{
		{`"cwd"`, `"Cwd"`, "want cwd"},
		{`"text":null`, `"text":1`, "text"},
		{`version":1`, `version":2`, "contract_version"},
		{`"seq":0`, `"seq":1`, "want 0"},
		{"session_started", "sessionStarted", "not in the contract"},
		{"session_started", "plan", "one session_started"},
		{`json":null`, `json":"[]"`, "JSON object"},
		{`iso":null`, `iso":"2026-01-02T15:04:05.0000000+01:00"`, "UTC"},
		{line, line + "\n" + line, "line 2"},
		{line, "", "no envelope"},
	} {
		if err := wirecompat.CheckLines([]byte(strings.Replace(line, c[0], c[1], 1))); !strings.Contains(fmt.Sprint(err), c[2]) {
			t.Errorf("with %.40s: got %v, want %q", c[1], err, c[2])
		}
	}
}

func TestCheckTransportFindsWhatChanged(t *testing.T) {
	for _, c := range []struct {
		from, to string
		ok       bool
	}{{",", ", ", true}, {`,"ephemeral":true`, "", false}, {`"expected_next_seq":0`, `"expected_next_seq":null`, false}, {"é", "?", false}} {
		change := func(b []byte) []byte { return bytes.ReplaceAll(b, []byte(c.from), []byte(c.to)) }
		err := wirecompat.CheckTransport(t.Context(), func(s *wirecompat.Server) wirecompat.SendFunc {
			return func(ctx context.Context, id string, batch []byte) ([]byte, error) {
				ack, err := s.Send(ctx, id, change(batch))
				return change(ack), err
			}
		})
		if (err == nil) != c.ok {
			t.Errorf("changing %q to %q: %v", c.from, c.to, err)
		}
	}
}
