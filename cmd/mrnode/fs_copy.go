package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/mrnode/mrnode/node/client"
	"github.com/mrnode/mrnode/tasks/archive"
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
			if codec := archive.Of(args[1]); options.Recompress && args[0] == "-" && codec != nil && codec != archive.Zstd {
				return usagef("--recompress takes standard input as plain data; decompress it in the pipe, and leave the suffix off")
			}
			return nil
		}),
		RunE: cluster.run(func(cmd *cobra.Command, c *client.Client, args []string) error {
			sources, target := args[:len(args)-1], args[len(args)-1]
			if sources[0] == "-" {
				var stop func()
				options.Progress, stop = showProgress(cmd.Context(), cmd.ErrOrStderr(), nil)
				defer stop()
				return withHint(c.Upload(cmd.Context(), target, cmd.InOrStdin(), options), fs.ErrExist, overwriteHint)
			}
			defer showPutProgress(cmd, &options, sources...)()
			return withHint(c.Put(cmd.Context(), sources, target, options), fs.ErrExist, overwriteHint)
		}),
	}
	cmd.Flags().BoolVarP(&options.Overwrite, "force", "f", false, "overwrite files that exist")
	cmd.Flags().BoolVar(&options.Recompress, "recompress", false, "store zstd that jobs can split: day.log.gz and day.log become day.log.zst")
	addPutFlags(cmd, &options)
	return cmd
}

func addPutFlags(cmd *cobra.Command, options *client.PutOptions) {
	cmd.Flags().BoolVarP(&options.KeepTimes, "preserve", "p", false, "keep the files' modification times")
	cmd.Flags().Var((*countFlag)(&options.Replication), "replication", "copies of each block (default 3)")
	cmd.Flags().Var((*sizeFlag)(&options.BlockBytes), "block-size", "size of the blocks (default 128MiB)")
	cmd.Args = cobra.MatchAll(cmd.Args, func(*cobra.Command, []string) error {
		if options.BlockBytes != 0 && options.BlockBytes < client.MinBlockBytes {
			return usagef("--block-size must be at least %s", humanize.IBytes(client.MinBlockBytes))
		}
		return nil
	})
}

func showPutProgress(cmd *cobra.Command, options *client.PutOptions, sources ...string) (stop func()) {
	options.Progress, stop = showProgress(cmd.Context(), cmd.ErrOrStderr(), func(ctx context.Context) (client.Usage, error) {
		return client.LocalUsage(ctx, sources...)
	})
	return stop
}

func newSyncCommand(cluster *clusterFlags) *cobra.Command {
	var options client.PutOptions
	cmd := &cobra.Command{
		Use:   "sync LOCAL DIR",
		Short: "Put the new and changed files of a local folder, or finish an interrupted put",
		Long: `Put the new and changed files of a local folder, or finish an interrupted put.

What is in LOCAL goes into DIR, whether or not DIR exists. A file is skipped if the
cluster's was put from one of the same size and modification time. A file that is
replaced goes to the trash, as with rm. Nothing else is removed.`,
		Example: "  mrnode fs sync books /books",
		Args:    takes(2, 2),
		RunE: cluster.run(func(cmd *cobra.Command, c *client.Client, args []string) error {
			stop := showPutProgress(cmd, &options, args[0])
			err := c.Sync(cmd.Context(), args[0], args[1], options)
			if stop(); err == nil {
				done := options.Progress
				fmt.Fprintf(cmd.ErrOrStderr(), "put %d files (%s); %d were unchanged\n",
					done.Files.Load(), humanize.IBytes(uint64(done.Bytes.Load())), done.SkippedFiles.Load())
			}
			return err
		}),
	}
	addPutFlags(cmd, &options)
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
			sources, missing := allMatches(cmd, c, patterns)
			if len(sources) == 0 {
				return missing
			}
			if len(patterns) > 1 && !strings.HasSuffix(target, "/") && target != "" {
				target += "/" // a folder was meant, even if only one source turned up
			}
			err := download(cmd, func(ctx context.Context) (client.Usage, error) { return c.Usage(ctx, sources...) },
				func(ctx context.Context, progress *client.Progress) error {
					options.Progress = progress
					return c.Get(ctx, sources, target, options)
				})
			return errors.Join(missing, withHint(err, fs.ErrExist, overwriteHint))
		}),
	}
	cmd.Flags().BoolVarP(&options.Overwrite, "force", "f", false, "overwrite files that exist")
	cmd.Flags().BoolVarP(&options.KeepTimes, "preserve", "p", false, "keep the files' modification times")
	return cmd
}

func newGetmergeCommand(cluster *clusterFlags) *cobra.Command {
	var options client.MergeOptions
	cmd := &cobra.Command{
		Use:   "getmerge [-nl] [-skip-empty-file] PATH... LOCAL",
		Short: "Join files into one local file",
		Long: `Join files into one local file, which is made or replaced once all are read.

A folder stands for the files directly in it, in the order of their names.`,
		Example: "  mrnode fs getmerge /counts counts.tsv",
		Args:    takes(2, unlimited),
		RunE: cluster.run(func(cmd *cobra.Command, c *client.Client, args []string) error {
			sources, err := allMatches(cmd, c, args[:len(args)-1])
			if err != nil {
				return err
			}
			return download(cmd, nil, func(ctx context.Context, progress *client.Progress) error {
				options.Progress = progress
				return c.GetMerged(ctx, sources, args[len(args)-1], options)
			})
		}),
	}
	cmd.Flags().BoolVar(&options.Newline, "nl", false, "add a newline after each file")
	cmd.Flags().BoolVar(&options.SkipEmpty, "skip-empty-file", false, "add none after an empty file")
	return cmd
}

// allMatches returns what was found, beside the error about what was not.
func allMatches(cmd *cobra.Command, c *client.Client, patterns []string) (matches []client.FileInfo, err error) {
	err = eachMatch(cmd, c, patterns, func(match client.FileInfo) error {
		matches = append(matches, match)
		return nil
	})
	return matches, err
}

// download shows the progress of fetch, and lets it remove its partial files when
// it is interrupted.
func download(cmd *cobra.Command, measure func(context.Context) (client.Usage, error), fetch func(context.Context, *client.Progress) error) error {
	ctx, stopListening := signal.NotifyContext(cmd.Context(), syscall.SIGINT, syscall.SIGTERM)
	defer stopListening()
	progress, stopShowing := showProgress(ctx, cmd.ErrOrStderr(), measure)
	defer stopShowing()
	err := fetch(ctx, progress)
	if err != nil && ctx.Err() != nil {
		return errors.New("interrupted; the files that have their names are whole")
	}
	return err
}
