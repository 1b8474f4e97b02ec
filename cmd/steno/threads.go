package main

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/steno/steno/cmd/steno/internal/render"
	"github.com/steno/steno/report"
	"github.com/steno/steno/store"
)

// threadArgs takes one THREAD, or none if least is 0.
func threadArgs(least int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) < least || len(args) > 1 {
			return fmt.Errorf("%s takes one THREAD, and got %d", cmd.Name(), len(args))
		}
		if slices.Contains(args, "") {
			return errors.New("THREAD is empty")
		}
		return nil
	}
}

func resolve(ctx context.Context, s store.Store, prefix string) (store.Thread, error) {
	t, err := store.Resolve(ctx, s, prefix)
	if errors.Is(err, store.ErrNotFound) {
		err = fmt.Errorf("%w (steno list shows the stored ones)", err)
	}
	return t, err
}

// scopeFlags are the flags of a command that reads one thread's family, or all threads.
type scopeFlags struct {
	store       storeFlag
	noSubagents bool
}

func (f *scopeFlags) bind(cmd *cobra.Command) {
	f.store.bind(cmd)
	cmd.Flags().BoolVar(&f.noSubagents, "no-subagents", false, "leave out sub-agents")
}

// read gives use the store, and the threads that args ask for. If the listing lacks
// some that are damaged, use gets the rest and that error, which read returns too.
func (f *scopeFlags) read(ctx context.Context, args []string, q store.Query, use func(s store.Store, threads []store.Thread, damage error) error) error {
	return f.store.read(ctx, func(s store.Store) error {
		threads, err := f.threads(ctx, s, args, q)
		if err != nil && (len(threads) == 0 || !errors.Is(err, store.ErrDamaged)) {
			return err
		}
		return addError(use(s, threads, err), err)
	})
}

func (f *scopeFlags) threads(ctx context.Context, s store.Store, args []string, q store.Query) ([]store.Thread, error) {
	if len(args) == 0 {
		all, err := report.Threads(ctx, s, q)
		if f.noSubagents {
			all = slices.DeleteFunc(all, report.IsSubagent)
		}
		return all, err
	}
	t, err := resolve(ctx, s, args[0])
	if err != nil {
		return nil, err
	}
	family := []store.Thread{t}
	if !f.noSubagents {
		family, err = report.Family(ctx, s, t)
	}
	return slices.DeleteFunc(family, func(t store.Thread) bool { return !q.Matches(&t) }), err
}

// completeArgument completes the only argument of a command, which is a thread.
func (f *storeFlag) completeArgument(cmd *cobra.Command, args []string, prefix string) ([]cobra.Completion, cobra.ShellCompDirective) {
	if len(args) > 0 {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	return f.completeThread(cmd, args, prefix)
}

// completeThread offers the newest threads whose ids begin with prefix.
func (f *storeFlag) completeThread(cmd *cobra.Command, _ []string, prefix string) (ids []cobra.Completion, _ cobra.ShellCompDirective) {
	const most, patience = 200, 3 * time.Second
	ctx, cancel := context.WithTimeout(cmd.Context(), patience)
	defer cancel()
	_ = f.read(ctx, func(s store.Store) error { // a shell has no place for an error
		for t, err := range s.List(ctx, store.Query{Prefix: prefix}) {
			if err != nil || len(ids) == most {
				return err
			}
			if plainID.MatchString(t.ID) {
				ids = append(ids, cobra.CompletionWithDesc(t.ID, render.Subject(t)))
			}
		}
		return nil
	})
	return ids, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
}

// plainID matches the ids that mean nothing to a shell.
var plainID = regexp.MustCompile(`^\w[\w.:/@+-]*$`)
