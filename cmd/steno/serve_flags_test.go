package main

import (
	"fmt"
	"net"
	"slices"
	"strings"
	"testing"
)

func TestOnlyAHostThatIsNamedLeavesLoopback(t *testing.T) {
	for _, c := range []struct {
		listen        string
		allow         hostList
		want, warning string
	}{
		{"80", nil, "[] 127.0.0.1:80", ""},
		{":80", hostList{"a.example"}, "[a.example] 127.0.0.1:80", ""},
		{"[::1]:80", nil, "[] [::1]:80", ""},
		{"192.0.2.1:80", nil, "[192.0.2.1] 192.0.2.1:80", "in the clear"},
		{"0.0.0.0:80", nil, "[] 127.0.0.1:80", "--allow-host"},
		{"[::]:80", hostList{"a.example"}, "[a.example] a.example:80", "in the clear"},
	} {
		f := siteFlags{hosts: c.allow}
		if err := f.address.Set(c.listen); err != nil {
			t.Fatal(err)
		}
		at, err := net.ResolveTCPAddr("tcp", string(f.address))
		if err != nil {
			t.Fatal(err)
		}
		hosts, authority := f.names(at, nil)
		got, warning := fmt.Sprint(hosts, " ", authority), exposure(at, hosts)
		if got != c.want || !strings.Contains(warning, c.warning) || (warning == "") != (c.warning == "") {
			t.Errorf("%s: got %q and %q", c.listen, got, warning)
		}
	}
}

func TestTheLinkHasANameThatTheCertificateIsFor(t *testing.T) {
	for ip, want := range map[string]string{"127.0.0.1": "a.example:443", "192.0.2.1": "a.example:443", "192.0.2.2": "192.0.2.2:443"} {
		f := siteFlags{address: address(ip + ":443")}
		if _, got := f.names(&net.TCPAddr{IP: net.ParseIP(ip), Port: 443}, []string{"a.example", "192.0.2.2"}); got != want {
			t.Errorf("%s: got %s, want %s", ip, got, want)
		}
	}
}

func TestWrongServingFlagsAreExplained(t *testing.T) {
	for args, want := range map[string]string{
		"serve --listen localhost":                   "give PORT or HOST:PORT",
		"demo --listen 99999":                        "give PORT or HOST:PORT",
		"serve --allow-host http://a.example":        "one name or address",
		"run --serve 0 --no-store Go.":               "shows what is stored",
		"attach --serve 0 --no-store unix:///absent": "shows what is stored",
		"proxy --allow-host a.example true":          "needs --serve",
	} {
		if status, _, stderr := invoke(t, "", strings.Fields(args)...); status != exitUsage || !strings.Contains(stderr, want) {
			t.Errorf("%s: got %d %q", args, status, stderr)
		}
	}
}

func TestOnlyWhatHoldsASecretIsKeptFromCodex(t *testing.T) {
	t.Setenv("NATS_PASSWORD", "")
	for variable, want := range map[string]bool{
		"STENO_STORE=me@work.db": true, "STENO_STORE=nats://a.example": true, "STENO_STORE=tls://token@a.example": false,
		"NATS_USER=token": false, "NATS_CA=ca.pem": true,
	} {
		name, value, _ := strings.Cut(variable, "=")
		if t.Setenv(name, value); slices.Contains(codexEnv(), variable) != want {
			t.Errorf("%s: passed on is %v", variable, !want)
		}
	}
}
