// Package rollout reads the session files that Codex keeps itself, from version 0.23
// on and before or after Codex has migrated them, and makes envelopes of them.
//
// Use [ReadFile] for a file in Codex's home, [Read] for one that came from elsewhere,
// and [Files] to read on where an earlier reading stopped. Give the envelopes to a
// recorder's Append method: they have the keys that live recording gives, so a store
// ends up with each fact and each token once, whichever came first.
//
// A fork or a sub-agent is a thread of its own. What it inherited stays with its
// parent, and is neither repeated nor billed again.
//
// To read the code, start at tables.go, which accounts for every kind of row.
package rollout
