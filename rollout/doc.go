// Package rollout reads the session files that Codex keeps itself, from version
// 0.125 on, and makes envelopes of them.
//
// Use [ReadFile] for a file in Codex's home, and [Read] for one that came from
// elsewhere. Give the envelopes to a recorder's Append method: they have the keys
// that live recording gives, so a store ends up with each fact and each token
// once, whichever came first.
//
// A fork or a sub-agent is a thread of its own. What it inherited stays with its
// parent, and is neither repeated nor billed again.
package rollout
