package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/steno/steno/store"
)

type redactFlags struct {
	scope   scopeFlags
	secrets patterns
}

func newRedactCommand() *cobra.Command {
	var f redactFlags
	cmd := &cobra.Command{
		Use:   "redact [flags] [THREAD]",
		Short: "Take secrets out of what is stored",
		Long: `Take keys, tokens and passwords out of a stored thread and its sub-agents, or out of
the whole store, as recording does. Each thread changes all at once or not at all. What is
taken out also leaves the search index and the disk, and no import brings it back.`,
		Example: `  steno redact
  steno redact --redact 'ACME-[0-9]{8}' 01a2ac59`,
		Args:              threadArgs(0),
		ValidArgsFunction: f.scope.store.completeArgument,
		RunE: func(cmd *cobra.Command, args []string) error {
			return f.scope.read(cmd.Context(), args, store.Query{}, func(s store.Store, threads []store.Thread, _ error) error {
				return f.redact(cmd, s.(fullStore), threads)
			})
		},
	}
	f.scope.bind(cmd)
	cmd.Flags().Var(&f.secrets, "redact", "also take out what matches `REGEXP` (may be repeated)")
	complete(cmd, "redact", cobra.NoFileCompletions)
	return cmd
}

// redact goes on past a damaged thread, so that one keeps no other's secrets in the store.
func (f *redactFlags) redact(cmd *cobra.Command, s fullStore, threads []store.Thread) (failed error) {
	meter := &threadMeter{stderr: cmd.ErrOrStderr(), task: "Redacting"}
	edit := store.Redact(f.secrets...)
	var envelopes, changed int
	for i, t := range threads {
		n, err := s.Rewrite(cmd.Context(), t.ID, edit)
		envelopes += n
		changed += min(n, 1)
		meter.update(i+1, len(threads))
		if err == nil || errors.Is(err, store.ErrNotFound) {
			continue
		}
		failed = errors.Join(failed, fmt.Errorf("redacting thread %s: %w", t.ID, err))
		if !errors.Is(err, store.ErrDamaged) {
			break
		}
	}
	meter.clear()
	warnf(cmd.ErrOrStderr(), "redacted %s in %d of %s", count(envelopes, "envelope"), changed, count(len(threads), "thread"))
	return addError(failed, erase(cmd.Context(), s))
}
