package access

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/steno/steno/store"
)

// Fresh is how long after its removal a token may still be accepted.
const Fresh = 500 * time.Millisecond

// ErrUnauthorized is the error for a request without a valid token.
var ErrUnauthorized = errors.New("the bearer token is missing or wrong")

// A Keyring checks requests against a store's tokens, whichever process adds or removes
// them. It is safe for concurrent use.
type Keyring struct {
	store store.Bookmarker

	mu     sync.Mutex // held while the store is read, so that wrong tokens cannot crowd it
	byHash map[string]Token
	loaded time.Time
}

// NewKeyring returns the keyring of s.
func NewKeyring(s store.Bookmarker) *Keyring { return &Keyring{store: s} }

// Bearer returns the token in r's Authorization header, or "".
func Bearer(r *http.Request) string {
	scheme, secret, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return ""
	}
	return strings.TrimSpace(secret)
}

// Authenticate returns r's token. The error is [ErrUnauthorized], or the store's.
func (k *Keyring) Authenticate(r *http.Request) (Token, error) {
	secret := Bearer(r)
	if !strings.HasPrefix(secret, secretPrefix) {
		return Token{}, ErrUnauthorized
	}
	asked, sum := time.Now(), hash(secret)
	k.mu.Lock()
	defer k.mu.Unlock()
	_, known := k.byHash[sum]
	if age := asked.Sub(k.loaded); age > Fresh || age > 0 && !known { // an unknown one may be new
		if err := k.load(r.Context()); err != nil {
			return Token{}, err
		}
	}
	token, known := k.byHash[sum]
	if !known {
		return Token{}, ErrUnauthorized
	}
	return token, nil
}

func (k *Keyring) load(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 10*time.Second)
	defer cancel()
	began := time.Now()
	all, err := load(ctx, k.store)
	if err != nil {
		return err
	}
	k.byHash = map[string]Token{}
	for _, token := range all {
		k.byHash[token.Hash] = token.Token
	}
	k.loaded = began
	return nil
}

// ErrForbidden is the error for a valid token that may not read what is asked for.
var ErrForbidden = errors.New("the token may not read this")

// Authorize returns nil if r's token may read t, or may read at all if t has no ID. The error is
// [ErrForbidden] or that of [Keyring.Authenticate]. It fits feed.Options.AuthorizeThread.
func (k *Keyring) Authorize(r *http.Request, t store.Thread) error {
	token, err := k.Authenticate(r)
	if err == nil && (token.Write || t.ID != "" && !token.Reads(t)) {
		return ErrForbidden
	}
	return err
}
