package redact_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"github.com/steno/steno/redact"
)

// random returns n characters of a token. Secrets are made at run time, so that no
// scanner takes this file for a leak.
func random(n int) string {
	const alphabet = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
	source := rand.New(rand.NewPCG(uint64(n), 1))
	b := make([]byte, n)
	for i := range b {
		b[i] = alphabet[source.IntN(len(alphabet))]
	}
	b[0] = '7'
	return string(b)
}

func pem(linePrefix string) string {
	lines := []string{"-----BEGIN RSA " + "PRIVATE KEY-----", random(64), random(65), random(12) + "==", "-----END RSA PRIVATE KEY-----"}
	return strings.Join(lines, "\n"+linePrefix)
}

var secrets = []struct{ before, secret, after, kind string }{
	{"OPENAI_API_KEY=", "sk-proj-" + random(60), "\n", "openai"},
	{"key: '", "sk-ant-api03-" + random(93), "'", "anthropic"},
	{"", "ghp_" + random(36), " is mine", "github"},
	{`line\n`, "ghp_" + random(36), `\nline`, "github"},
	{"\x1b[1;31m", "github_pat_" + random(82), "\x1b[0m", "github"},
	{"id ", "AKIA" + strings.ToUpper(random(16)), ".", "aws"},
	{"aws_secret_access_key = ", random(40), "\n", "aws"},
	{"?key%3D", "AIza" + random(35), "&q=1", "google"},
	{"", "xoxb-" + "123456789012-" + random(24), " ", "slack"},
	{"", "sk_live_" + random(24), " ", "stripe"},
	{"curl -H 'Authorization: Bearer ", random(32), "' host", "bearer"},
	{"Authorization: Basic ", random(22) + "==", "\r\n", "basic-auth"},
	{"postgres://app:", "p@ss:word", "@db:5432/app", "url-password"},
	{"redis://:", "hunter", "@cache ", "url-password"},
	{"token ", "eyJ" + random(20) + ".eyJ" + random(50) + "." + random(43), " ", "jwt"},
	{`{"refresh_token": "`, "rt_" + random(40), `"}`, "oauth"},
	{"$ cat key\n", pem(""), "\n-----BEGIN CERTIFICATE-----\n" + random(64) + "\n", "private-key"},
	{"1\t", pem("   12\t"), "\n", "private-key"},
	{"-", pem("-"), "\n", "private-key"},
	{`"private_key": "`, strings.ReplaceAll(pem(""), "\n", `\n`), `\n",`, "private-key"},
}

func TestASecretGivesWayToItsMark(t *testing.T) {
	r := redact.New()
	for _, c := range secrets {
		want := c.before + redact.Mark(c.kind) + c.after
		got := r.Text(c.before + c.secret + c.after)
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
		if again := r.Text(got); again != got {
			t.Errorf("a second pass made %q of %q", again, got)
		}
	}
}

func TestWhatOnlyLooksRandomStays(t *testing.T) {
	for _, text := range []string{
		"commit b8d24d7c0ffee0123456789abcdef0123456789a",
		"0199f3a2-7b1c-7e55-9a10-5d2f0c6e8b44",
		"sha512-" + random(86) + "==",
		"a task-" + random(30),
		"pip install sk-learn-is-not-the-package-name",
		"Bearer authentication, or a bearer token.",
		"Authorization: Bearer $TOKEN, Bearer YOUR_ACCESS_TOKEN or Bearer <token>",
		"https://user@host:8080/a:b@c and postgres://app:${PASSWORD}@db",
		`if strings.HasPrefix(s, "-----BEGIN PRIVATE KEY-----") {`,
		"https://" + redact.Mark("github") + "@github.com",
	} {
		if got := redact.New().Text(text); got != text {
			t.Errorf("got %q of %q", got, text)
		}
	}
}

func TestNoPartOfAGrowingSecretShows(t *testing.T) {
	r := redact.New(regexp.MustCompile(`PIN is (?P<secret>\d\d \d\d)`))
	all := append(secrets, struct{ before, secret, after, kind string }{"my PIN is ", "47 11", ".", "custom"})
	for _, c := range all {
		text := c.before + c.secret + c.after
		whole := r.Text(text)
		stream, streamed := r.Stream(), ""
		for i := range len(text) {
			if got := r.Snapshot(text[:i+1]); !strings.HasPrefix(whole, got) {
				t.Fatalf("the snapshot %q is no beginning of %q", got, whole)
			}
			streamed += stream.Add(text[i : i+1])
		}
		if streamed += stream.Flush(); streamed != whole {
			t.Errorf("streamed %q, want %q", streamed, whole)
		}
	}
}

func TestTextThatIsCutInASecretEndsInAMark(t *testing.T) {
	for text, want := range map[string]string{
		"use ghp_" + random(20):            "use " + redact.Mark("github"),
		pem("")[:60]:                       redact.Mark("private-key"),
		"it was cut at a word that ends s": "it was cut at a word that ends s",
		"open http://localhost:8080":       "open http://localhost:8080",
	} {
		if got := redact.New().Cut(text); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestJSONStaysValid(t *testing.T) {
	r := redact.New(regexp.MustCompile(`\d{4}|RED`))
	for _, c := range secrets {
		document, _ := json.Marshal(map[string]any{"a": []any{c.before + c.secret + c.after}, "n": 123456})
		var got struct {
			A []string
			N int
		}
		if err := json.Unmarshal([]byte(r.JSON(string(document))), &got); err != nil || got.N != 123456 {
			t.Fatalf("%s: %v, %+v", c.kind, err, got)
		}
		if !strings.Contains(got.A[0], redact.Mark(c.kind)) {
			t.Errorf("%q lacks the mark of %s", got.A[0], c.kind)
		}
	}
	got := redact.New().JSON(`{"apiKey" : "abc", "password":["x"], "name":"apiKey", "b":"kept"}`)
	if want := `{"apiKey" : "[REDACTED:credential]", "password":["x"], "name":"apiKey", "b":"kept"}`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func BenchmarkText(b *testing.B) {
	text := strings.Repeat("The task-runner fetches https://example.com/a?b=c and checks its sha256 sum.\n\tif err != nil {\n", 1000)
	r := redact.New()
	b.SetBytes(int64(len(text)))
	for b.Loop() {
		r.Text(text)
	}
}

func Example() {
	fmt.Println(redact.New().Text("psql postgres://app:hunter2@db/orders"))
	// Output: psql postgres://app:[REDACTED:url-password]@db/orders
}

func TestASnapshotHoldsBackTheBeginningOfAnyPattern(t *testing.T) {
	for _, pattern := range []string{`ACME-\d{8}`, `(?i)acme-[^ ]{5,1000}`, `(ACME|CORP)-.{3}\d+?\b`, `ACME-(?s:.){4,}`} {
		if got := redact.Only(regexp.MustCompile(pattern)).Snapshot("It is ACME-12"); got != "It is " {
			t.Errorf("%s: got %q", pattern, got)
		}
	}
}
