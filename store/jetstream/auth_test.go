package jetstream_test

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nkeys"

	"github.com/steno/steno/internal/testkit/testenv"
	"github.com/steno/steno/store/jetstream"
)

type env map[string]string

// tryWith opens url with e as the only NATS variables, and writes to the store.
func tryWith(t *testing.T, url string, e env) error {
	t.Helper()
	for _, name := range []string{"CREDS", "NKEY", "USER", "PASSWORD", "TOKEN", "CA", "CERT", "KEY"} {
		t.Setenv("NATS_"+name, e[name])
	}
	opts, err := jetstream.OptionsFromEnv()
	if err != nil {
		return err
	}
	s, err := jetstream.Open(t.Context(), url, opts)
	if err != nil {
		return err
	}
	defer s.Close()
	return s.Write(t.Context(), say("a", 0, 0))
}

func wantRefusal(t *testing.T, err error, text string) {
	t.Helper()
	if wantError(t, err, text); strings.Contains(fmt.Sprint(err), "s3cret") {
		t.Errorf("the secret is in %q", err)
	}
}

func file(t *testing.T, content []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	must(t, os.WriteFile(path, content, 0o600))
	return path
}

func as(userinfo, url string) string { return strings.Replace(url, "//", "//"+userinfo+"@", 1) }

func TestPassword(t *testing.T) {
	url := testenv.NATS(t, `authorization { users: [
		{user: u, password: "s3cret,/?"},
		{user: reader, password: s3cret, permissions: {publish: "$JS.API.>"}}] }`).URL
	must(t, tryWith(t, as("u:s3cret%2C%2F%3F", url), env{"USER": "u", "PASSWORD": "overridden"}))
	must(t, tryWith(t, url, env{"USER": "u", "PASSWORD": "s3cret,/?"}))
	wantRefusal(t, tryWith(t, as("u:s3cret", url), nil), "Authorization Violation")
	wantRefusal(t, tryWith(t, url, env{"PASSWORD": "s3cret"}), "needs NATS_USER")
	wantRefusal(t, tryWith(t, as("reader:s3cret", url), nil), "Permissions Violation")
}

func TestToken(t *testing.T) {
	server := testenv.NATS(t, `authorization { token: s3cret }`)
	must(t, tryWith(t, as("s3cret", server.URL), nil))
	must(t, tryWith(t, as("s3cret", server.URL), env{"TOKEN": "overridden"}))
	must(t, tryWith(t, server.URL, env{"TOKEN": "s3cret"}))
	must(t, tryWith(t, server.URL, env{"USER": "s3cret"}))
	wantRefusal(t, tryWith(t, as("s3cret2", server.URL), nil), "Authorization Violation")
}

type identity struct {
	nkeys.KeyPair
	public string
	seed   []byte
}

func newIdentity(t *testing.T, kind nkeys.PrefixByte) (id identity) {
	t.Helper()
	var err error
	id.KeyPair, err = nkeys.CreatePair(kind)
	must(t, err)
	id.public, err = id.PublicKey()
	must(t, err)
	id.seed, err = id.Seed()
	must(t, err)
	return id
}

// issue returns a JWT for subject.
func (id identity) issue(t *testing.T, subject identity, claims string) string {
	t.Helper()
	encode := base64.RawURLEncoding.EncodeToString
	text := encode([]byte(`{"typ":"JWT","alg":"ed25519-nkey"}`)) + "." +
		encode(fmt.Appendf(nil, `{"iss":%q,"sub":%q,"nats":{"version":2,%s}}`, id.public, subject.public, claims))
	signature, err := id.Sign([]byte(text))
	must(t, err)
	return text + "." + encode(signature)
}

func TestNKey(t *testing.T) {
	user := newIdentity(t, nkeys.PrefixByteUser)
	url := testenv.NATS(t, fmt.Sprintf("authorization { users: [{nkey: %s}] }", user.public)).URL
	must(t, tryWith(t, url, env{"NKEY": file(t, user.seed)}))
	wantRefusal(t, tryWith(t, url, nil), "Authorization Violation")
	wantRefusal(t, tryWith(t, url, env{"NKEY": "s3cret"}), "NATS_NKEY must name a file")
	wantRefusal(t, tryWith(t, url, env{"NKEY": file(t, []byte("s3cret"))}), "NATS_NKEY")
}

func TestCreds(t *testing.T) {
	const unlimited = `"subs":-1,"data":-1,"payload":-1`
	operator, user := newIdentity(t, nkeys.PrefixByteOperator), newIdentity(t, nkeys.PrefixByteUser)
	system, account := newIdentity(t, nkeys.PrefixByteAccount), newIdentity(t, nkeys.PrefixByteAccount)
	url := testenv.NATS(t,
		fmt.Sprintf("operator: %q", operator.issue(t, operator, `"type":"operator"`)),
		"system_account: "+system.public,
		"resolver: MEMORY",
		fmt.Sprintf("resolver_preload { %s: %q, %s: %q }",
			system.public, operator.issue(t, system, `"type":"account"`),
			account.public, operator.issue(t, account, `"type":"account","limits":{"conn":-1,"disk_storage":-1,"mem_storage":-1,`+unlimited+`}`)),
	).URL
	creds := fmt.Appendf(nil, "-----BEGIN NATS USER JWT-----\n%s\n------END NATS USER JWT------\n\n"+
		"-----BEGIN USER NKEY SEED-----\n%s\n------END USER NKEY SEED------\n",
		account.issue(t, user, `"type":"user",`+unlimited), user.seed)
	must(t, tryWith(t, url, env{"CREDS": file(t, creds)}))
	wantRefusal(t, tryWith(t, url, nil), "Authorization Violation")
}

func TestMutualTLS(t *testing.T) {
	public, private, err := ed25519.GenerateKey(nil)
	must(t, err)
	template := &x509.Certificate{
		NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		IsCA: true, BasicConstraintsValid: true,
	}
	template.Subject.CommonName = "test"
	der, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	must(t, err)
	cert := file(t, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}))
	der, err = x509.MarshalPKCS8PrivateKey(private)
	must(t, err)
	key := file(t, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der}))

	url := testenv.NATS(t, fmt.Sprintf("tls { cert_file: %q, key_file: %q, ca_file: %[1]q, verify: true, timeout: 30 }", cert, key)).URL
	url = strings.Replace(url, "nats:", "tls:", 1)
	must(t, tryWith(t, url, env{"CA": cert, "CERT": cert, "KEY": key}))
	wantRefusal(t, tryWith(t, url, env{"CERT": cert, "KEY": key}), "certificate")
	wantRefusal(t, tryWith(t, url, env{"CA": cert}), "connecting to NATS")
	wantRefusal(t, tryWith(t, url, env{"CA": cert, "CERT": cert}), "go together")
	wantRefusal(t, tryWith(t, strings.Replace(testenv.NATS(t).URL, "nats:", "tls:", 1), nil), "secure connection not available")
}
