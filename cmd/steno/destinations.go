package main

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"os"
	"strings"

	"github.com/steno/steno/forward"
	"github.com/steno/steno/forward/capacitor"
	"github.com/steno/steno/ingest"
	"github.com/steno/steno/otel"
)

// destinations has each kind of destination by what its URL has before "http".
var destinations = map[string]func(address, token string, f *forwardFlags) (forward.Destination, error){
	"": func(address, token string, _ *forwardFlags) (forward.Destination, error) {
		return ingest.NewClient(address, token, nil)
	},
	"capacitor+": func(address, _ string, f *forwardFlags) (forward.Destination, error) {
		return capacitor.New(address, &capacitor.Options{Token: func(context.Context) (string, error) { return f.token() }})
	},
	"otlp+": func(address, token string, f *forwardFlags) (forward.Destination, error) {
		header, err := otlpHeader(token)
		if err != nil {
			return nil, err
		}
		return otel.New(address, &otel.Options{Header: header, Content: f.content})
	},
}

// otlpHeader adds the headers that OpenTelemetry's own variable names, as vendors ask for.
func otlpHeader(token string) (http.Header, error) {
	header := http.Header{}
	if token != "" {
		header.Set("Authorization", "Bearer "+token)
	}
	for _, pair := range strings.FieldsFunc(os.Getenv("OTEL_EXPORTER_OTLP_HEADERS"), func(r rune) bool { return r == ',' }) {
		name, escaped, ok := strings.Cut(pair, "=")
		value, err := url.PathUnescape(strings.TrimSpace(escaped))
		if !ok || err != nil {
			return nil, errors.New("$OTEL_EXPORTER_OTLP_HEADERS is not NAME=VALUE,NAME=VALUE")
		}
		header.Set(strings.TrimSpace(name), value)
	}
	return header, nil
}
