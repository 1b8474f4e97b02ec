// Package access keeps the tokens of a team's server in its store, as hashes.
//
// Use [Add], [List] and [Remove] to manage them, and a [Keyring] to check requests.
package access

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/steno/steno"
	"github.com/steno/steno/store"
)

// A Token is what its bearer may do: write or read, and never both.
type Token struct {
	Name  string `json:"name"`
	Write bool   `json:"write"`
	// Labels are stamped on what a write token sends. A read token sees only the threads
	// that have all of them.
	Labels  map[string]string `json:"labels,omitempty"`
	Created time.Time         `json:"created"`
}

// Reads reports whether the token may read t.
func (k *Token) Reads(t store.Thread) bool {
	return !k.Write && (&store.Query{Labels: k.Labels}).Matches(&t)
}

// stored is a token as the store has it, under its name.
type stored struct {
	Token
	Hash string `json:"hash"`
}

const (
	owner = "tokens"
	// secretPrefix lets package redact know a token.
	secretPrefix = "steno_"
)

// maxName is not in validName, where a count costs each program 2 MB to compile.
const maxName = 63

var validName = regexp.MustCompile(`^[\p{L}\p{N}][\p{L}\p{N}_.@-]*$`)

// A secret has 130 random bits, so a plain hash is enough.
func hash(secret string) string {
	sum := sha256.Sum256([]byte(secret))
	return hex.EncodeToString(sum[:])
}

// Add makes a token, and returns its secret, which cannot be had again.
func Add(ctx context.Context, s store.Bookmarker, token Token) (secret string, _ error) {
	if !validName.MatchString(token.Name) || utf8.RuneCountInString(token.Name) > maxName {
		return "", fmt.Errorf("the name %.80q is not up to 63 letters, digits and _.@-", token.Name)
	}
	if err := steno.CheckLabels(token.Labels); err != nil {
		return "", err
	}
	for key, value := range token.Labels {
		if value == "" { // as from a variable that is not set: it would match every thread without the label
			return "", fmt.Errorf("the label %s has no value", key)
		}
	}
	all, err := load(ctx, s)
	if err != nil {
		return "", err
	}
	if _, taken := all[token.Name]; taken {
		return "", fmt.Errorf("there is a token named %s already (remove it first)", token.Name)
	}
	secret = secretPrefix + rand.Text()
	token.Created = time.Now().UTC().Truncate(time.Second)
	data, err := json.Marshal(stored{token, hash(secret)})
	if err != nil {
		return "", err
	}
	return secret, s.SetBookmarks(ctx, owner, map[string][]byte{token.Name: data})
}

// List returns the tokens by name.
func List(ctx context.Context, s store.Bookmarker) ([]Token, error) {
	all, err := load(ctx, s)
	tokens := []Token{}
	for _, name := range slices.Sorted(maps.Keys(all)) {
		tokens = append(tokens, all[name].Token)
	}
	return tokens, err
}

// ErrNotFound is wrapped by the error for a name that no token has.
var ErrNotFound = errors.New("no such token")

// Remove deletes a token. A later one with the same name can write to its threads.
func Remove(ctx context.Context, s store.Bookmarker, name string) error {
	all, err := load(ctx, s)
	if err != nil {
		return err
	}
	if _, ok := all[name]; !ok {
		return fmt.Errorf("%w: %q", ErrNotFound, name)
	}
	return s.SetBookmarks(ctx, owner, map[string][]byte{name: nil})
}

func load(ctx context.Context, s store.Bookmarker) (map[string]stored, error) {
	marks, err := s.Bookmarks(ctx, owner)
	if err != nil {
		return nil, err
	}
	all := map[string]stored{}
	for name, data := range marks {
		var token stored
		if err := json.Unmarshal(data, &token); err != nil {
			return nil, fmt.Errorf("%w: the token %q: %w", store.ErrDamaged, name, err)
		}
		all[name] = token
	}
	return all, nil
}
