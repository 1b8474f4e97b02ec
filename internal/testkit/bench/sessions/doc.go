// Package sessions has real Codex record the sessions that the benchmark multiplies. Its
// test does that, into the folder that STENO_BENCH_SESSIONS names.
package sessions
