package jetstream

import (
	"testing"

	natsjs "github.com/nats-io/nats.go/jetstream"
)

// The errors are nats-server's. Most cannot be had from it on cue.
func TestOnlyErrorsThatPassAreRetried(t *testing.T) {
	for err, want := range map[natsjs.APIError]bool{
		{Code: 503, ErrorCode: 10008, Description: "JetStream system temporarily unavailable"}:                   true,
		{Code: 503, ErrorCode: 10077, Description: "store is closed"}:                                            true,
		{Code: 503, ErrorCode: 10163, Description: "expected last sequence per subject temporarily unavailable"}: true,
		{Code: 429, ErrorCode: 10167, Description: "too many requests"}:                                          true,
		{Code: 503, ErrorCode: 10077, Description: "maximum bytes exceeded"}:                                     false,
		{Code: 503, ErrorCode: 10023, Description: "insufficient resources"}:                                     false,
		{Code: 503, ErrorCode: 10039, Description: "JetStream not enabled for account"}:                          false,
	} {
		if got := passing(&err); got != want {
			t.Errorf("%v: retried %t, want %t", &err, got, want)
		}
	}
}
