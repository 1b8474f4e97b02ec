package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/steno/steno/store"
	"github.com/steno/steno/store/sqlite"
)

func newBackupCommand() *cobra.Command {
	var where storeFlag
	cmd := &cobra.Command{
		Use:   "backup [flags] FILE",
		Short: "Copy the store to a new file",
		Long: `Copy the store as it is at one moment to a new file, also while it is being written.
A copy made with cp would lack the latest turns. The copy is a store like any other.`,
		Example: `  steno backup steno-june.db
  steno verify --store steno-june.db`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return fmt.Errorf("backup takes one FILE, and got %d", len(args))
			}
			if args[0] == "" || args[0] == "-" {
				return errors.New("name a file for the copy")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			return where.read(cmd.Context(), func(s store.Store) error {
				file, ok := s.(*sqlite.Store)
				if !ok {
					return errors.New(`a store on NATS is copied with "nats stream backup"`)
				}
				return file.Backup(cmd.Context(), args[0])
			})
		},
	}
	where.bind(cmd)
	return cmd
}
