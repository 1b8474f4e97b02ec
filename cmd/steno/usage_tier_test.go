package main

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
)

func TestUsagePricesABillByItsServiceTier(t *testing.T) {
	const rollout = `{"timestamp":"2026-03-01T12:00:00Z","type":"session_meta","payload":{"id":"thread"}}
{"timestamp":"2026-03-01T12:00:00Z","type":"event_msg","payload":{"type":"task_started","turn_id":"turn"}}
{"timestamp":"2026-03-01T12:00:00Z","type":"turn_context","payload":{"turn_id":"turn","model":"m"}}
{"timestamp":"2026-03-01T12:00:00Z","type":"event_msg","payload":{"type":"thread_settings_applied","thread_settings":{"service_tier":%q}}}
{"timestamp":"2026-03-01T12:00:01Z","type":"token_usage_record","payload":{"response_id":"r","usage":{"input_tokens":1000000,"output_tokens":100000}}}
{"timestamp":"2026-03-01T12:00:01Z","type":"event_msg","payload":{"type":"task_complete","turn_id":"turn"}}
`
	const prices = `{"m": {"input_cost_per_token": 2e-6, "output_cost_per_token": 12e-6,
"input_cost_per_token_priority": 5e-6, "output_cost_per_token_priority": 30e-6}}`
	for tier, want := range map[string]string{"default": "$3.20", "priority": "$8.00", "flex": "no price for m (flex)"} {
		store := filepath.Join(t.TempDir(), "steno.db")
		if status, _, stderr := invoke(t, fmt.Sprintf(rollout, tier), "import", "--store", store, "-"); status != 0 {
			t.Fatal(stderr)
		}
		if _, stdout, stderr := invoke(t, prices, "usage", "--store", store, "--prices", "-"); !strings.Contains(stdout, want) {
			t.Errorf("%s: want %q in:\n%s%s", tier, want, stdout, stderr)
		}
	}
}
