package main

import (
	"errors"
	"io/fs"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/mrnode/mrnode/node/client"
)

const overwriteHint = "-f overwrites"

func newPutCommand(cluster *clusterFlags) *cobra.Command {
	var options client.PutOptions
	cmd := &cobra.Command{
		Use:     "put [-f] LOCAL... PATH",
		Aliases: []string{"copyFromLocal"},
		Short:   "Copy local files and folders, or - for standard input, to the cluster",
		Long: `Copy local files and folders, or - for standard input, to the cluster.

If PATH is a folder, the sources go inside it. Missing parents are made.
Each file appears whole or not at all.`,
		Example: "  mrnode fs put books /books\n  zcat day.log.gz | mrnode fs put - /logs/day.log",
		Args: cobra.MatchAll(takes(2, unlimited), func(_ *cobra.Command, args []string) error {
			if slices.Contains(args[:len(args)-1], "-") && (len(args) > 2 || strings.HasSuffix(args[1], "/")) {
				return usagef("standard input must be the only source, and needs a file's name as its target")
			}
			if options.BlockBytes != 0 && options.BlockBytes < client.MinBlockBytes {
				return usagef("--block-size must be at least %s", humanize.IBytes(client.MinBlockBytes))
			}
			return nil
		}),
		RunE: cluster.run(func(cmd *cobra.Command, c *client.Client, args []string) error {
			sources, target := args[:len(args)-1], args[len(args)-1]
			if sources[0] == "-" {
				return withHint(c.Upload(cmd.Context(), target, cmd.InOrStdin(), options), fs.ErrExist, overwriteHint)
			}
			return withHint(c.Put(cmd.Context(), sources, target, options), fs.ErrExist, overwriteHint)
		}),
	}
	cmd.Flags().BoolVarP(&options.Overwrite, "force", "f", false, "overwrite files that exist")
	cmd.Flags().Var((*countFlag)(&options.Replication), "replication", "copies of each block (default 3)")
	cmd.Flags().Var((*sizeFlag)(&options.BlockBytes), "block-size", "size of the blocks (default 128MiB)")
	return cmd
}

func newGetCommand(cluster *clusterFlags) *cobra.Command {
	var options client.GetOptions
	cmd := &cobra.Command{
		Use:     "get [-f] PATH... [LOCAL]",
		Aliases: []string{"copyToLocal"},
		Short:   "Copy files and folders from the cluster",
		Long: `Copy files and folders from the cluster.

If LOCAL is a folder, the sources go inside it; by default it is the current one.
A file gets its name only once it is whole.`,
		Example: "  mrnode fs get /counts counts\n  mrnode fs get '/logs/2027-01-*' .",
		Args:    takes(1, unlimited),
		RunE: cluster.run(func(cmd *cobra.Command, c *client.Client, args []string) error {
			if len(args) == 1 {
				args = append(args, ".")
			}
			patterns, target := args[:len(args)-1], args[len(args)-1]
			var sources []client.FileInfo
			missing := eachMatch(cmd, c, patterns, func(match client.FileInfo) error {
				sources = append(sources, match)
				return nil
			})
			if len(sources) == 0 {
				return missing
			}
			if len(patterns) > 1 && !strings.HasSuffix(target, "/") && target != "" {
				target += "/" // a folder was meant, even if only one source turned up
			}
			// An interrupted copy removes its partial files.
			ctx, stop := signal.NotifyContext(cmd.Context(), syscall.SIGINT, syscall.SIGTERM)
			defer stop()
			err := c.Get(ctx, sources, target, options)
			if err != nil && ctx.Err() != nil {
				err = errors.New("interrupted; the files that have their names are whole")
			}
			return errors.Join(missing, withHint(err, fs.ErrExist, overwriteHint))
		}),
	}
	cmd.Flags().BoolVarP(&options.Overwrite, "force", "f", false, "overwrite files that exist")
	return cmd
}
