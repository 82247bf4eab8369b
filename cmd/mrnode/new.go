package main

import (
	"fmt"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/mrnode/mrnode/tasks/builtin"
	"github.com/mrnode/mrnode/tasks/scaffold"
)

func newNewCommand() *cobra.Command {
	var clone string
	cmd := &cobra.Command{
		Use:   "new DIR",
		Short: "Write a job to start from",
		Long: `Write a word count and its test, as a Go module in a new folder.

The module builds against a clone of mrnode. By default that is the clone that
holds the current folder or this program, or that this program was built from.`,
		Example: `  mrnode new myjob --source ~/src/mrnode
  mrnode run --local myjob README.md out`,
		Args: takes(1, 1),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if args[0] == "" {
				return usagef("an argument is empty")
			}
			if clone == "" {
				if clone, err = scaffold.FindClone(); err != nil {
					return err
				}
			}
			dir := filepath.Clean(args[0])
			if err := scaffold.Write(dir, clone); err != nil {
				return err
			}
			if builtin.Main(dir) != nil {
				dir = "./" + dir
			}
			fmt.Fprintf(cmd.ErrOrStderr(), "Wrote a job that builds against the clone in %q. Next:\n  go test -C %q\n  mrnode run --local %[2]q INPUT OUTPUT\n", clone, dir)
			return nil
		},
	}
	cmd.Flags().StringVar(&clone, "source", "", "the `folder` of a clone of mrnode")
	return cmd
}
