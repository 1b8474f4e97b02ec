// Package stenotest tests a daemon that uses steno, with no account and no network.
//
// Use [Golden] to replay a folder of captures and see that their transcripts have
// not changed. Use [CheckSink] to hold a sink of your own to its contract.
//
// To run real Codex, use [Script] or [Respond] to make a [Model] that stands in
// for OpenAI. Each of its answers is a [Reply], made of steps: [Say], [Think],
// [Run], [Patch], [Call], [Bill], [Fail] and [Cut]. Use a [Hold] to stop a reply
// halfway, so that a test can interrupt, steer or kill Codex at a known point. Use
// [NewCodex] to set a Codex binary up against the model, in a home and a
// workspace of its own.
//
//	model := stenotest.Script(
//		stenotest.Reply{stenotest.Run("go version")},
//		stenotest.Reply{stenotest.Say("Go is installed."), stenotest.Bill{Input: 900, Output: 12}},
//	)
//	cmd := stenotest.NewCodex(t, "codex", model).AppServer()
package stenotest
