package main

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/mrnode/mrnode/node/client"
	"github.com/mrnode/mrnode/tasks/spec"
)

func newJobCommand(cluster *clusterFlags) *cobra.Command {
	group := newGroup("job", "Look at, wait for and kill jobs")
	group.Example = "  id=$(mrnode run --detach sort /logs /sorted)\n  mrnode job wait $id"
	group.AddCommand(newJobStatusCommand(cluster), &cobra.Command{
		Use:     "list",
		Short:   "List the jobs, oldest first",
		Example: "  mrnode job list",
		Args:    takes(0, 0),
		RunE: cluster.run(func(cmd *cobra.Command, c *client.Client, _ []string) error {
			jobs, err := c.Jobs().List(cmd.Context())
			if err != nil {
				return err
			}
			table := tabwriter.NewWriter(cmd.OutOrStdout(), 0, 0, 2, ' ', 0)
			fmt.Fprintln(table, "ID\tNAME\tSTATE\tLEADER\tOUTPUT")
			for _, job := range jobs {
				fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\n", job.ID, job.Name, job.State, job.Leader, job.Output)
			}
			return table.Flush()
		}),
	}, &cobra.Command{
		Use:     "wait ID",
		Short:   "Wait for a job, and exit as `run` would have",
		Example: "  mrnode job wait job-20270102-160454-3f9a1c07be",
		Args:    takes(1, 1),
		RunE: cluster.run(func(cmd *cobra.Command, c *client.Client, args []string) error {
			report := newJobReport(cmd.ErrOrStderr(), "")
			return report.finish(follow(cmd.Context(), c.Jobs(), args[0], report))
		}),
	}, &cobra.Command{
		Use:     "kill ID",
		Short:   "End a job, which then leaves no output",
		Example: "  mrnode job kill job-20270102-160454-3f9a1c07be",
		Args:    takes(1, 1),
		RunE: cluster.run(func(cmd *cobra.Command, c *client.Client, args []string) error {
			return c.Jobs().Kill(cmd.Context(), args[0])
		}),
	})
	return group
}

func newJobStatusCommand(cluster *clusterFlags) *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:     "status ID",
		Short:   "Show a job's state, progress and counters",
		Example: "  mrnode job status job-20270102-160454-3f9a1c07be --json",
		Args:    takes(1, 1),
		RunE: cluster.run(func(cmd *cobra.Command, c *client.Client, args []string) error {
			status, err := c.Jobs().Status(cmd.Context(), args[0], false)
			if err != nil {
				return err
			}
			if asJSON {
				return json.NewEncoder(cmd.OutOrStdout()).Encode(status)
			}
			printJob(cmd.OutOrStdout(), status)
			return nil
		}),
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

func printJob(out io.Writer, status spec.Status) {
	fmt.Fprintf(out, "%s (%s): %s\noutput %s\nleader %s, term %d\n%s\n", status.ID, status.Name, status.State,
		status.Output, status.Leader, status.Term, describePhases(status, percent))
	if status.Error != "" {
		fmt.Fprintln(out, status.Error)
	}
	for _, group := range slices.Sorted(maps.Keys(status.Counters)) {
		fmt.Fprintf(out, "\t%s\n", group)
		for _, name := range slices.Sorted(maps.Keys(status.Counters[group])) {
			fmt.Fprintf(out, "\t\t%s=%d\n", name, status.Counters[group][name])
		}
	}
}
