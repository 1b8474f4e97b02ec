package jetstream

import (
	"strings"
	"testing"
)

func TestURL(t *testing.T) {
	for text, want := range map[string]address{
		"nats://a":                     {"nats://a", "a"},
		"tls://u:p%2C%3F@a:1,b:2/":     {"tls://u:p%2C%3F@a:1,tls://u:p%2C%3F@b:2", "a:1,b:2"},
		"nats://t@a, nats://v@[::1]:2": {"nats://t@a,nats://v@[::1]:2", "a,[::1]:2"},
	} {
		o := Options{Stream: "old", Replicas: 1}
		got, err := parseURL(text+"?stream=new&replicas=3", &o)
		if err != nil || got != want || o.Stream != "new" || o.Replicas != 3 {
			t.Errorf("%s: got %+v, %+v, %v", text, got, o, err)
		}
	}
}

func TestBadURLIsRefusedWithoutItsSecret(t *testing.T) {
	for _, text := range []string{
		"", "nats://", "http://secret@a", "nats://u:secret%@a", "nats://u:1/secret@a", "nats://u:1?secret@a",
		"nats://secret#@a", "nats://secret,x@a", "nats://u:secret", "nats://secret@a,", "nats://a?token=secret",
		"nats://secret@a?replicas=6", "nats://secret@a?replicas=many", "nats://secret@a?stream=a.b",
	} {
		if _, err := parseURL(text, &Options{}); err == nil || strings.Contains(err.Error(), "secret") {
			t.Errorf("%q: got error %v", text, err)
		}
	}
}
