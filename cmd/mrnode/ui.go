package main

import (
	"fmt"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/mrnode/mrnode/node/client"
	"github.com/mrnode/mrnode/node/web"
)

func newUICommand(cluster *clusterFlags) *cobra.Command {
	var port uint16
	cmd := &cobra.Command{
		Use:   "ui",
		Short: "Print a link that signs a browser in to the dashboard",
		Long: `Print a link that signs a browser in to the dashboard. It works once.

On a node's machine the link leads to that node. Anywhere else, or with --port, the
command serves the dashboard itself on loopback, with your token's rights, until
it is stopped.`,
		Example: "  mrnode ui\n  mrnode ui --node first-machine --token-file token.txt",
		Args:    takes(0, 0),
		RunE: cluster.run(func(cmd *cobra.Command, c *client.Client, _ []string) error {
			if link, err := c.SignInLink(cmd.Context()); err != nil {
				return err
			} else if link != "" && port == 0 {
				_, err = fmt.Fprintln(cmd.OutOrStdout(), link)
				return err
			}
			ctx, stop := signal.NotifyContext(cmd.Context(), syscall.SIGINT, syscall.SIGTERM)
			defer stop()
			return web.ServeHere(ctx, c, port, func(link string) {
				fmt.Fprintln(cmd.OutOrStdout(), link)
				fmt.Fprintln(cmd.ErrOrStderr(), "The dashboard is served from here until you press Ctrl-C.")
			})
		}),
	}
	cmd.Flags().Uint16Var(&port, "port", 0, "serve it from this command, on this `port` of loopback (default: any)")
	return cmd
}
