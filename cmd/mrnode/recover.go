package main

import (
	"bufio"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mrnode/mrnode/node/client"
)

func newRecoverCommand(cluster *clusterFlags) *cobra.Command {
	var yes, purge bool
	cmd := &cobra.Command{
		Use:   "recover",
		Short: "Rebuild the catalog after a majority is lost for good",
		Long: `Rebuild the catalog from the nodes that still run, and shut the others out for good.

Start every node that is left first. If the missing ones may return, wait for them
instead: recovery may undo recent changes. It shows its plan and asks before it acts.`,
		Example: "  mrnode recover\n  mrnode fsck\n  mrnode recover --purge",
		Args:    takes(0, 0),
		RunE: cluster.run(func(cmd *cobra.Command, c *client.Client, _ []string) error {
			if purge {
				return purgeBlocks(cmd, c, yes)
			}
			return recoverCatalog(cmd, c, yes)
		}),
	}
	cmd.Flags().BoolVar(&yes, "yes", false, "do not ask")
	cmd.Flags().BoolVar(&purge, "purge", false, "after a recovery, delete the blocks that no file names")
	return cmd
}

// requireWord has the user type a word, which a slip of the finger does not.
func requireWord(cmd *cobra.Command, word string, yes bool) error {
	if yes {
		return nil
	}
	fmt.Fprintf(cmd.ErrOrStderr(), "To go on, type %q:\n", word)
	if answer, _ := bufio.NewReader(cmd.InOrStdin()).ReadString('\n'); strings.TrimSpace(answer) != word {
		return errors.New("not confirmed, and nothing was changed; a script confirms with --yes")
	}
	return nil
}

func recoverCatalog(cmd *cobra.Command, c *client.Client, yes bool) error {
	plan, err := c.PlanRecovery(cmd.Context())
	if err != nil {
		return err
	}
	out := cmd.ErrOrStderr()
	fmt.Fprintf(out, "Survivors: %s\nLost, and shut out for good: %s\n", strings.Join(plan.Survivors, ", "), strings.Join(plan.Lost, ", "))
	if plan.EmptyShards > 0 {
		fmt.Fprintf(out, "No survivor has %d of the catalog's %d shards: the names that they kept are lost.\n", plan.EmptyShards, plan.Shards)
	}
	fmt.Fprintln(out, "Recent changes may be undone: new files may vanish, and removed ones return.")
	if err := requireWord(cmd, "recover", yes); err != nil {
		return err
	}
	lostAndFound, err := c.Recover(cmd.Context(), plan)
	if err != nil {
		return err
	}
	fmt.Fprintln(out, "The catalog is rebuilt. `mrnode fsck` lists the damage.")
	if lostAndFound != "" {
		fmt.Fprintf(out, "Files and folders that have lost their names are in %s.\n", lostAndFound)
	}
	fmt.Fprintln(out, "Blocks that no file names are kept until `mrnode recover --purge`.")
	return nil
}

func purgeBlocks(cmd *cobra.Command, c *client.Client, yes bool) error {
	if !yes {
		fmt.Fprintln(cmd.ErrOrStderr(), "This deletes for good the blocks of all files that the recovery has lost.")
	}
	if err := requireWord(cmd, "purge", yes); err != nil {
		return err
	}
	return c.Purge(cmd.Context())
}
