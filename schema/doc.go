// Package schema says whether steno still understands a version of Codex, by
// holding the mapper's own tables against the JSON Schema of Codex's protocol.
//
// Use [CheckCodex] for a Codex binary, and [Check] for a folder that
// "codex app-server generate-json-schema" wrote. The schemas of the versions that
// steno is tested with are in this package's folder, and are not compiled in.
package schema
