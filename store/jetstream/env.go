package jetstream

import (
	"cmp"
	"errors"
	"fmt"
	"os"

	"github.com/nats-io/nats.go"
)

// OptionsFromEnv returns options with the credentials and TLS settings in the
// environment. NATS_CREDS, NATS_NKEY, NATS_CA, NATS_CERT and NATS_KEY name files.
// NATS_USER goes with NATS_PASSWORD; alone it is a token, as NATS_TOKEN is.
// Credentials in the URL override these three.
func OptionsFromEnv() (*Options, error) {
	for _, name := range []string{"NATS_CREDS", "NATS_NKEY", "NATS_CA", "NATS_CERT", "NATS_KEY"} {
		if path := os.Getenv(name); path != "" {
			// The value stays out of the error: it may be the secret instead of its file.
			if _, err := os.Stat(path); err != nil {
				return nil, fmt.Errorf("%s must name a file: %s", name, errors.Unwrap(err).Error())
			}
		}
	}
	var options []nats.Option
	if path := os.Getenv("NATS_CREDS"); path != "" {
		options = append(options, nats.UserCredentials(path))
	} else if path := os.Getenv("NATS_NKEY"); path != "" {
		option, err := nats.NkeyOptionFromSeed(path)
		if err != nil {
			return nil, fmt.Errorf("NATS_NKEY: %w", err)
		}
		options = append(options, option)
	}
	user, password := os.Getenv("NATS_USER"), os.Getenv("NATS_PASSWORD")
	switch token := cmp.Or(os.Getenv("NATS_TOKEN"), user); {
	case password != "" && user == "":
		return nil, errors.New("NATS_PASSWORD needs NATS_USER")
	case password != "":
		options = append(options, nats.UserInfo(user, password))
	case token != "":
		options = append(options, nats.Token(token))
	}
	if path := os.Getenv("NATS_CA"); path != "" {
		options = append(options, nats.RootCAs(path))
	}
	cert, key := os.Getenv("NATS_CERT"), os.Getenv("NATS_KEY")
	if (cert == "") != (key == "") {
		return nil, errors.New("NATS_CERT and NATS_KEY go together")
	}
	if cert != "" {
		options = append(options, nats.ClientCert(cert, key))
	}
	return &Options{NATS: options}, nil
}
