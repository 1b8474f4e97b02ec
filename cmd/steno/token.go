package main

import (
	"fmt"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/steno/steno/access"
	"github.com/steno/steno/store"
)

func newTokenCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "token",
		Short: "Manage the tokens of a team's server",
		Long: `A write token lets a machine forward to steno serve --ingest. It stamps its labels on
what it sends, cannot read, and cannot touch another token's threads. A read token
opens the viewer and the feed; with labels, it sees only the threads that have them.`,
		Example: `  steno token add laptop --write --label team=web
  steno token add web-lead --label team=web`,
		Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error { return usagef("token needs add, list or rm") },
	}
	cmd.AddCommand(newTokenAddCommand(), newTokenListCommand(), newTokenRmCommand())
	return cmd
}

func newTokenAddCommand() *cobra.Command {
	var where storeFlag
	var token access.Token
	cmd := &cobra.Command{
		Use:               "add [flags] NAME",
		Short:             "Print a new token, once; only its hash is kept",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, args []string) error {
			s, err := where.create(cmd.Context())
			if err != nil {
				return err
			}
			token.Name = args[0]
			secret, err := access.Add(cmd.Context(), s.(store.Bookmarker), token)
			if err == nil {
				_, err = fmt.Fprintln(cmd.OutOrStdout(), secret)
			}
			return addError(err, s.Close())
		},
	}
	where.bind(cmd)
	cmd.Flags().BoolVar(&token.Write, "write", false, "let it send transcripts, and not read")
	cmd.Flags().Var((*labels)(&token.Labels), "label", "stamp, or see only, the label `KEY=VALUE` (may be repeated)")
	complete(cmd, "label", cobra.NoFileCompletions)
	return cmd
}

func newTokenListCommand() *cobra.Command {
	var where storeFlag
	var asJSON bool
	cmd := &cobra.Command{
		Use:               "list [flags]",
		Short:             "List the tokens",
		Args:              onlyFlags,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return where.read(cmd.Context(), func(s store.Store) error {
				tokens, err := access.List(cmd.Context(), s.(store.Bookmarker))
				if err != nil {
					return err
				}
				if asJSON {
					return printJSON(cmd.OutOrStdout(), map[string]any{"tokens": tokens})
				}
				table := tabwriter.NewWriter(cmd.OutOrStdout(), 0, 0, 2, ' ', 0)
				_, _ = fmt.Fprintln(table, "NAME\tMAY\tCREATED\tLABELS") // Flush has the error
				for _, t := range tokens {
					may := map[bool]string{false: "read", true: "write"}[t.Write]
					_, _ = fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", t.Name, may, t.Created.Local().Format(time.DateOnly), (*labels)(&t.Labels))
				}
				return table.Flush()
			})
		},
	}
	where.bind(cmd)
	bindJSON(cmd, &asJSON)
	return cmd
}

func newTokenRmCommand() *cobra.Command {
	var where storeFlag
	cmd := &cobra.Command{
		Use:               "rm [flags] NAME",
		Short:             "Remove a token, which also cuts off its open sockets",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, args []string) error {
			return where.read(cmd.Context(), func(s store.Store) error {
				if err := access.Remove(cmd.Context(), s.(store.Bookmarker), args[0]); err != nil {
					return err
				}
				time.Sleep(access.Fresh) // so that no server takes it once this command has ended
				return nil
			})
		},
	}
	where.bind(cmd)
	return cmd
}
