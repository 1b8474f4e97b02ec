package store_test

import (
	"testing"

	"github.com/steno/steno/store"
)

func TestAProjectIsTheSameHoweverItIsReached(t *testing.T) {
	for _, remote := range []string{
		"git@github.com:acme/shop.git", "https://github.com/acme/shop", "ssh://git@GitHub.com:22/acme/shop.git",
		"https://user:[REDACTED:url-password]@github.com/acme/shop.git/",
	} {
		if got := store.ProjectOf(remote); got != "github.com/acme/shop" {
			t.Errorf("%s gives %s", remote, got)
		}
	}
	thread := store.Thread{Project: "github.com/acme/shop", Cwd: "/src/shop/api"}
	for name, want := range map[string]bool{
		"shop": true, "acme/shop": true, "git@github.com:acme/shop.git": true, "/src/shop/": true, "hop": false, "acme": false, "/src/sh": false,
	} {
		if got := (&store.Query{Project: name}).Matches(&thread); got != want {
			t.Errorf("%s: %v", name, got)
		}
	}
}
