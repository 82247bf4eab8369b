package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mrnode/mrnode/node/client"
	"github.com/mrnode/mrnode/tasks/spec"
)

func newJobLogsCommand(cluster *clusterFlags) *cobra.Command {
	return &cobra.Command{
		Use:   "logs ID [TASK]",
		Short: "Print what a job's tasks have printed",
		Long: `Print what a job's tasks have printed so far, on all nodes, attempt by attempt.

TASK is a task, as in map-3 or reduce-0, or one attempt, as in map-3-1.7. Of a
long log, the start and the end are kept.`,
		Example: "  mrnode job logs job-20270102-160454-3f9a1c07be map-3",
		Args:    takes(1, 2),
		RunE: cluster.run(func(cmd *cobra.Command, c *client.Client, args []string) error {
			isSilent := true
			err := c.Jobs().Logs(cmd.Context(), args[0], strings.Join(args[1:], ""), func(log client.TaskLog) (err error) {
				switch isSilent = false; log.Missing {
				case spec.NodeIsAway:
					fmt.Fprintf(cmd.ErrOrStderr(), "node %s is away, so what its tasks printed is missing\n", plainLine(log.Node))
				case spec.OverTheCaps:
					fmt.Fprintf(cmd.ErrOrStderr(), "node %s has dropped some of this job's logs, to stay within its room for logs\n", plainLine(log.Node))
				default:
					_, err = fmt.Fprintf(cmd.OutOrStdout(), "==> %s%s on %s <==\n%s\n", laterStage(log.ID.Stage), log.ID.Attempt,
						plainLine(log.Node), strings.TrimSuffix(plainText(string(log.Text)), "\n"))
				}
				return err
			})
			if err == nil && isSilent {
				fmt.Fprintln(cmd.ErrOrStderr(), "nothing has been printed")
			}
			return asUsage(err)
		}),
	}
}

// laterStage names any stage but the first, which is most jobs' only one.
func laterStage(stage int) string {
	if stage == 0 {
		return ""
	}
	return fmt.Sprintf("stage %d, ", stage+1)
}
