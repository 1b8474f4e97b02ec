// Package soak has only a test, which keeps real Codex, the SQLite store and the
// feed's clients busy for as long as STENO_SOAK says, three seconds by default.
package soak
